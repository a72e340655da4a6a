// A library has a fat binary for each of its source files, often thousands, and some are built for certain GPUs only.
// Those with the same targets load alike, so the smallest of each kind stands for it: where only PTX fits, the driver
// must compile what it is given.
#include "validate/device_code.hpp"

#include "binary/body_scanner.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "validate/error_codes.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_kinds = 64;
constexpr int no_binary_for_gpu = 209;

struct FatBinaryKind {
    std::string path;
    std::uint64_t offset = 0;
    std::uint64_t size = UINT64_MAX;
    std::size_t count = 0;
};

std::vector<FatBinaryKind> kinds_in(const std::string& path) {
    const File file = File::open(path);
    std::map<std::vector<DeviceCode>, FatBinaryKind> by_targets;
    for (const auto& [offset, targets] : read_fat_binaries(file)) {
        std::string header(16, '\0');
        file.read_at(offset, header);
        FatBinaryKind& kind = by_targets[targets];
        if (const auto size = load<std::uint64_t>(header, 8); size < kind.size) kind = {path, offset, size, kind.count};
        ++kind.count;
    }
    std::vector<FatBinaryKind> kinds;
    kinds.reserve(by_targets.size());
    for (const auto& [targets, kind] : by_targets) kinds.push_back(kind);
    return kinds;
}

/// `answers` has the driver's code for each kind.
Outcome summary_of_loads(const std::vector<FatBinaryKind>& kinds, const Strings& answers) {
    std::map<int, std::size_t> counts;
    std::size_t total = 0;
    for (std::size_t i = 0; i < std::min(kinds.size(), answers.size()); ++i) {
        counts[static_cast<int>(parse_number(answers[i]).value_or(no_binary_for_gpu))] += kinds[i].count;
        total += kinds[i].count;
    }
    const std::size_t loaded = counts[0];
    counts.erase(0);
    std::string detail = fmt::format("{} of its {} {} of a kind that the driver loads", loaded,
                                     counted(total, "fat binary", "fat binaries"), loaded == 1 ? "is" : "are");
    if (counts.empty()) return {Status::passed, detail};
    const int commonest = std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; })->first;
    if (loaded > 0 && commonest == no_binary_for_gpu) return {Status::passed, detail + "; the rest are for other GPUs"};
    detail += "; " + explain_error("cuda", commonest, "cuModuleLoadData");
    return {loaded > counts.at(commonest) ? Status::passed : Status::failed, detail, commonest};
}

}  // namespace

Strings files_with_kernels(const Run& run) {
    const Program& program = run.program;
    Strings files;
    for (const LoadedObject& object : run.resolution.objects) {
        const bool is_own = !program.python || is_within(object.real_path, program.directory) ||
                            matches_any(program.core_libraries, base_name(object.real_path));
        if (is_own && !object.elf->device_code.empty() && !is_cuda_library(object.real_path)) {
            add_unique(files, object.real_path);
        }
    }
    return files;
}

Outcome check_device_code(const Probe& probe, const Run& run, const Strings& files, int device) {
    std::vector<FatBinaryKind> kinds;
    for (const std::string& path : files) append(kinds, kinds_in(path));
    if (kinds.empty()) return {Status::skipped, "its device code is yet to be linked"};
    std::ranges::stable_sort(kinds, std::greater(), &FatBinaryKind::count);
    kinds.resize(std::min(kinds.size(), most_kinds));
    Strings places;
    for (const FatBinaryKind& kind : kinds) places.push_back(fmt::format("{}:{}", kind.offset, kind.path));
    Environment environment = run.program.workload.environment;
    environment.set("CUDA_MODULE_LOADING", "EAGER");
    const Outcome seen = probe.run("device-code", environment, places, device);
    return seen.status == Status::passed ? summary_of_loads(kinds, seen.all("answer")) : seen;
}

}  // namespace imgcheck
