// The entrypoint, and other ELF programs that use CUDA by themselves or through their libraries.
#include <set>

#include "frameworks/programs.hpp"
#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

bool needs_any(const ElfFacts& elf, const std::set<std::string>& names) {
    return !elf.device_code.empty() || std::ranges::any_of(elf.needed, [&](const std::string& name) {
        return names.contains(name) || is_cuda_library(name);
    });
}

/// The sonames that lead to CUDA. Going by names alone is generous, and resolving decides later.
std::set<std::string> sonames_using_cuda(const Catalog& catalog) {
    constexpr int longest_chain = 8;
    std::set<std::string> names;
    for (int round = 0; round < longest_chain; ++round) {
        const std::size_t known = names.size();
        for (const auto& [path, elf] : catalog.elf_files) {
            if (!elf->is_program() && !is_tool_path(path) && needs_any(*elf, names)) {
                names.insert(elf->soname.empty() ? base_name(path) : elf->soname);
            }
        }
        if (names.size() == known) break;
    }
    return names;
}

/// Programs that come with a toolkit, a wheel or a build tree are not what an image is for.
bool is_incidental(const StartedImage& started, const std::string& path) {
    static const Strings places{"/usr/local/cuda*", "*/artifacts/*", "*/test/*",    "*/tests/*",
                                "*/samples/*",      "*/examples/*",  "*/libexec/*", "*/nvidia-*"};
    if (is_tool_path(path) || !path_in_site(path).empty() || matches_any(places, path)) return true;
    const Distribution* owner = started.inventory.packages.owner(started.tree.find(path));
    const auto is_frameworks = [&](const Description& one) {
        return !one.module.empty() && is_one_of(owner->name, {one.module, "lib" + one.module});
    };
    if (owner && (matches_any({"cuda-*", "libcu*", "nvidia-*", "nsight*", "nccl", "*nvshmem*"}, owner->name) ||
                  std::ranges::any_of(started.descriptions.all(), is_frameworks))) {
        return true;
    }
    for (std::string directory = dir_name(path); directory != "/"; directory = dir_name(directory)) {
        if (started.tree.exists(directory + "/CMakeCache.txt")) return true;
    }
    return false;
}

}  // namespace

Program native_program(const StartedImage& started, const std::string& path, const Environment& environment) {
    const ElfFacts* elf = started.tree.find(path).elf();
    Program program{.title = path,
                    .framework = "native",
                    .directory = dir_name(path),
                    .workload = {path, environment},
                    .cuda = cuda_needed_by(elf)};
    program.core_libraries = {base_name(started.tree.real_path(path))};
    // The CUDA runtime is usually linked statically, and opens the driver by name.
    if (elf && !elf->device_code.empty()) program.open({cuda_driver}, Weight::gpu);
    return program;
}

std::vector<Program> find_native_programs(const StartedImage& started, bool has_python_framework) {
    const std::set<std::string> cuda_names = sonames_using_cuda(started.inventory.catalog);
    std::vector<Program> programs;
    std::set<const ElfFacts*> seen;
    const auto consider = [&](const std::string& path, const Environment& environment, const Invocation* invocation) {
        const ElfFacts* elf = started.tree.find(path).elf();
        if (!elf || !elf->has_dynamic_section || seen.contains(elf) || base_name(path).starts_with("python")) return;
        Program program = native_program(started, path, environment);
        const bool uses_codecs = invocation && add_ffmpeg_codecs(invocation->arguments, program);
        const bool uses_cuda = add_ggml_backends(started, program) || uses_codecs || needs_any(*elf, cuda_names);
        const bool is_certain = invocation && invocation->is_certain;
        if (!is_certain && (!uses_cuda || (!invocation && is_incidental(started, path)))) return;
        if (invocation) program.workload.working_directory = invocation->directory;
        // A script goes on without a helper, as it would if the helper were absent.
        if (is_certain && (uses_cuda || invocation->is_vital)) program.reach = Reach::certain;
        // A script that ends in a GPU program is there for it, whichever branch leads there.
        if (!is_certain && invocation && invocation == &started.start.invocations.back()) {
            program.reach = Reach::intended;
        }
        if (!uses_cuda) {
            program.framework = "command";
            program.role = Role::application;
        }
        seen.insert(elf);
        programs.push_back(std::move(program));
    };
    // A file is judged once, by the run of it that matters most.
    for (const bool is_pressing : {true, false}) {
        for (const Invocation& invocation : started.start.invocations) {
            if ((invocation.is_certain && invocation.is_vital) != is_pressing) continue;
            consider(invocation.arguments.front(), invocation.environment, &invocation);
        }
    }
    for (const auto& [path, elf] : started.inventory.catalog.elf_files) {
        if (elf->is_program() && !elf->interpreter.empty()) consider(path, started.start.environment, nullptr);
    }
    // With no ENTRYPOINT to go by, the only thing that uses the GPU is what the image is for.
    if (!started.image.has_config && !has_python_framework && programs.size() == 1) {
        programs.front().reach = Reach::intended;
    }
    return programs;
}

}  // namespace imgcheck
