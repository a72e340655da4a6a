#include "analysis/needs.hpp"

#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

// NVIDIA's own libraries never count: they hold code in forms that their fat binaries do not show.
bool is_core(const Program& program, const LoadedObject& object, bool is_fallback) {
    if (object.elf->device_code.empty() || is_cuda_library(object.real_path)) return false;
    if (matches_any(program.core_libraries, base_name(object.real_path))) return true;
    if (program.is_extension()) return is_within(object.real_path, program.directory);
    return is_fallback && !program.python && !program.description;
}

/// The CUDA of a file that has the runtime linked in, by its cubins and its PTX. Unknown if neither says.
Version toolkit_of(const ElfFacts& elf) {
    Version toolkit = elf.toolkit == 0 ? Version() : Version{elf.toolkit / 10, elf.toolkit % 10};
    for (const DeviceCode& code : elf.device_code) {
        if (code.is_ptx) toolkit = std::max(toolkit, cuda_of_ptx(code.ptx_version));
    }
    return toolkit;
}

void read_code(const FileTree& tree, ProgramNeeds& needs) {
    const Run& run = *needs.run;
    const bool is_stated = needs.cuda && run.program.description;
    const auto is_runtime = [](const std::string& name) { return library_stem(name) == "cudart"; };
    std::uint64_t largest = 0;
    for (const bool is_fallback : {false, true}) {
        if (!needs.code.empty()) break;
        for (const LoadedObject& object : run.resolution.objects) {
            if (!is_core(run.program, object, is_fallback)) continue;
            ++needs.core_library_count;
            for (const DeviceCode& code : object.elf->device_code) add_unique(needs.code, code);
            if (!needs.cuda || (!is_stated && std::ranges::none_of(object.elf->needed, is_runtime))) {
                needs.cuda = std::max(needs.cuda, toolkit_of(*object.elf));
            }
            // The largest stands for them all.
            const std::uint64_t size = tree.find(object.real_path).node->size;
            if (size > largest) needs.core_library = base_name(object.real_path);
            largest = std::max(largest, size);
        }
    }
    std::ranges::sort(needs.code);
    if (needs.cuda || needs.code.empty()) return;
    for (const DeviceCode& code : needs.code) needs.cuda = std::max(needs.cuda, first_cuda_for(code.arch));
    needs.is_cuda_unread = true;
}

void read_libraries(const Container& container, ProgramNeeds& needs) {
    const Run& run = *needs.run;
    for (const LoadedObject& object : run.resolution.objects) {
        if (object.unloaded || !(object.elf->soname.starts_with("libcu") || object.elf->soname.starts_with("libnv"))) {
            continue;
        }
        const std::string stem = library_stem(object.elf->soname);
        const std::optional<RangedPart::Kind> kind = ranged_kind_of(stem);
        if (!kind && stem != "cudart" && stem != "nvrtc") continue;
        Version release = container.inventory.release_of(container.system.tree.find(object.real_path));
        const Version major = Version::parse(library_suffix(object.elf->soname)).first(1);
        if (!release && !kind) {
            release = container.inventory.release_around(container.system.tree.find(object.real_path));
        }
        if (release.major() != major.major()) release = major;
        const Load& load = run.resolution.load_of(object.weightiest_attempt);
        const bool is_needed = load.weight <= Weight::gpu || container.requires_feature(load.feature);
        // An extension's framework answers for the libraries that they share.
        const bool is_own = !run.program.base && run.program.parts.empty();
        if (stem == "cudart") needs.cuda = std::max(needs.cuda, release.first(2));
        if (stem == "nvrtc") needs.nvrtc = release.first(2);
        if (stem == "nvrtc" && run.program.names_gpu_to_nvrtc && release.size() > 1) {
            needs.parts.push_back({RangedPart::Kind::nvrtc, release, object.real_path});
        }
        if (kind && release && is_needed && is_own) needs.parts.push_back({*kind, release, object.real_path});
    }
}

ProgramNeeds needs_of(const Container& container, const Run& run) {
    ProgramNeeds needs{.run = &run, .cuda = run.program.cuda, .parts = run.program.parts};
    append(needs.parts, run.program.compilers);
    read_libraries(container, needs);
    read_code(container.system.tree, needs);
    for (const std::string& path : run.program.assemblers) {
        const Version release = container.inventory.release_of_tool(container.tree.find(path));
        if (release) needs.assemblers.push_back({RangedPart::Kind::ptxas, release, path});
    }
    return needs;
}

GpuVerdict verdict_of_part(const RangedPart& part, int cuda_major, int capability) {
    const Fit fit = fit_of(part, cuda_major, capability);
    if (fit == Fit::fits) return {};
    const Support misfit = is_known_to_refuse(part, capability) ? Support::no : Support::partial;
    return {fit == Fit::unknown ? Support::unknown : misfit, part.title(), &part, fit};
}

}  // namespace

Coverage ProgramNeeds::coverage(int capability) const {
    if (capability < std::max(lowest_capability(cuda.major()), run->program.lowest_capability)) return {};
    return code.empty() ? Coverage{true} : coverage_of(code, capability, cuda);
}

std::vector<GpuVerdict> ProgramNeeds::objections_to(int capability) const {
    const Program& program = run->program;
    if (!coverage(capability).runs) {
        const bool is_named = program.lowest_capability > lowest_capability(cuda.major()) || program.is_extension();
        if (is_named) return {{Support::no, program.title}};
        return {{Support::no, code.empty() ? fmt::format("CUDA {}", cuda.major()) : core_library}};
    }
    std::vector<GpuVerdict> verdicts;
    for (const RangedPart& assembler : assemblers) {
        GpuVerdict verdict = verdict_of_part(assembler, cuda.major(), capability);
        if (verdicts.empty() || verdict.support > verdicts.front().support) verdicts = {std::move(verdict)};
    }
    for (const RangedPart& part : parts) verdicts.push_back(verdict_of_part(part, cuda.major(), capability));
    std::erase_if(verdicts, [](const GpuVerdict& verdict) { return verdict.support == Support::yes; });
    std::ranges::stable_sort(verdicts, {}, &GpuVerdict::support);
    // With no device code to read, only a release that knows the GPU shows that the program runs there.
    const bool is_shown = !code.empty() || !assemblers.empty() || !program.parts.empty() || program.is_extension() ||
                          first_cuda_for(capability) <= (nvrtc.size() > 1 ? nvrtc : cuda);
    if (!is_shown && verdicts.empty()) return {{Support::unknown, program.title}};
    return verdicts;
}

JointVerdict ProgramNeeds::verdict_on(int capability) const {
    const std::vector<GpuVerdict> objections = objections_to(capability);
    if (objections.empty()) return {};
    Strings causes;
    for (const GpuVerdict& objection : objections) {
        if (objection.support == objections.front().support) add_unique(causes, objection.cause);
    }
    return {objections.front().support, std::move(causes)};
}

Version ProgramNeeds::driver(int capability) const {
    Version floor = cuda ? driver_floor(cuda.major()) : Version();
    if (capability == 0) return floor;
    const int ptx = coverage(capability).ptx_version;
    return ptx == 0 ? floor : std::max(floor, paired_driver(cuda_of_ptx(ptx)));
}

bool ProgramNeeds::is_driver_in_doubt(const Host& host) const {
    const int newest_major = cuda_of_driver(Version{driver_branches().back()}).major();
    return is_cuda_unread && (!host.driver || host.has_driver_below(driver_floor(newest_major)));
}

std::string ProgramNeeds::code_listing() const {
    Strings names;
    for (const DeviceCode& one : code) add_unique(names, one.name());
    return listing(names, 24);
}

bool is_dispensable(const ProgramNeeds& needs, const std::vector<ProgramNeeds>& all) {
    const auto is_accelerator = [](const ProgramNeeds& one) {
        return one.run->program.description && one.run->program.description->accelerates_others;
    };
    return needs.run->program.is_extension() || (is_accelerator(needs) && !std::ranges::all_of(all, is_accelerator));
}

std::vector<ProgramNeeds> find_needs(const Container& container) {
    std::vector<ProgramNeeds> all;
    for (const Run& run : container.runs) {
        if (!run.program.uses_gpu()) continue;
        ProgramNeeds needs = needs_of(container, run);
        if (needs.cuda || !needs.parts.empty() || !needs.assemblers.empty() || run.program.lowest_capability != 0) {
            all.push_back(std::move(needs));
        }
    }
    return all;
}

}  // namespace imgcheck
