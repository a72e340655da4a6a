#include <set>

#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view unused_cuda_explanation = R"(
A toolkit under wheels that bring their own libraries is often gigabytes that are pulled on every node and never
read.

The note names the files, and the packages and steps that brought them. It leaves out what compiling at run time may
need: NVRTC, NVVM and nvJitLink, and where a program runs nvcc, the libraries that its kernels link. imgcheck sees only
the programs that it knows, so consider what else opens libraries before you remove anything.
)";

bool runs_nvcc(const Run& run) {
    const auto is_nvcc = [](const DescribedTool& tool) { return tool.missing.what == "nvcc"; };
    return run.program.description && std::ranges::any_of(run.program.description->tools, is_nvcc);
}

/// No program loads these until it compiles a kernel, so that it has not loaded them says nothing.
bool serves_compiler(const Container& container, const Installation& installation, const std::string& path) {
    const std::string stem = library_stem(path);
    if (matches_any({"nvrtc*", "nvvm", "nvJitLink"}, stem)) return true;
    return is_one_of(stem, {"cudart", "cublas", "cublasLt", "curand"}) &&
           container.tree.exists(installation.root + "/bin/nvcc") && std::ranges::any_of(container.runs, runs_nvcc);
}

/// Unused files, by the package and the step that brought them.
class UnusedFiles {
public:
    void add(const Container& container, const Lookup& file) {
        const Distribution* owner = container.inventory.packages.owner(file);
        Group& group = groups_[{file.node->layer, owner ? owner->name : ""}];
        group.names.push_back(base_name(file.real_path));
        group.size += file.node->size;
        size += file.node->size;
    }

    /// The largest first.
    Strings describe(const Container& container, const std::string& root) const {
        std::multimap<std::uint64_t, std::string, std::greater<>> by_size;
        for (const auto& [origin, group] : groups_) {
            const std::string layer = container.image.describe_layer(origin.first);
            by_size.emplace(group.size,
                            fmt::format("{}: {} in {}{}{}", human_size(group.size), listing(group.names, 12), root,
                                        origin.second.empty() ? "" : ", from the package " + origin.second,
                                        layer.empty() ? "" : " (" + layer + ")"));
        }
        Strings notes;
        for (const auto& [bytes, note] : by_size) notes.push_back(note);
        return notes;
    }

    std::uint64_t size = 0;

private:
    struct Group {
        Strings names;
        std::uint64_t size = 0;
    };

    std::map<std::pair<int, std::string>, Group> groups_;
};

Violations check_unused_cuda(const Diagnosis& diagnosis) {
    constexpr std::uint64_t worth_mentioning = 50 << 20;
    const Container& container = diagnosis.container;
    std::map<std::string, std::string> used_paths;
    std::set<const ElfFacts*> loaded;
    for (const Run& run : container.runs) {
        // What an unknown or broken program would load is not known.
        if (!run.program.skipped.empty()) return {};
        for (const LoadedObject& object : run.resolution.objects) {
            if (component_of(object.name)) used_paths[object.elf->soname] = object.real_path;
            loaded.insert(object.elf);
        }
    }
    if (used_paths.empty() || std::ranges::any_of(diagnosis.faults, [](const Fault& fault) {
            return fault.weight <= Weight::gpu && fault.conditions.empty();
        })) {
        return {};
    }

    Violation violation{.impact = Impact::fact, .help = "leave them out of the image, if nothing else needs them"};
    std::uint64_t total = 0;
    for (const Installation& installation : container.inventory.installations()) {
        const bool is_used = std::ranges::any_of(installation.files, [&](const std::string& path) {
            return loaded.contains(container.tree.find(path).elf());
        });
        std::set<const ElfFacts*> seen;
        UnusedFiles unused;
        for (const std::string& path : installation.files) {
            const Lookup file = container.tree.find(path);
            const auto used = used_paths.find(file.elf()->soname);
            const bool is_duplicate = used != used_paths.end() && !contains(installation.files, used->second);
            if (loaded.contains(file.elf()) || (is_used && !is_duplicate) ||
                serves_compiler(container, installation, path)) {
                continue;
            }
            if (seen.insert(file.elf()).second) unused.add(container, file);
        }
        // A package opens what it bundles in ways of its own.
        if (unused.size < worth_mentioning || installation.source == "bundled") continue;
        total += unused.size;
        append(violation.notes, unused.describe(container, installation.root));
    }
    violation.message = fmt::format("no program that imgcheck knows loads {} of CUDA libraries", human_size(total));
    return total == 0 ? Violations() : Violations{violation};
}

}  // namespace

Rule unused_cuda_rule() {
    return {"unused-cuda",
            "CUDA libraries take up space, and no program loads them",
            unused_cuda_explanation,
            {},
            check_unused_cuda};
}

}  // namespace imgcheck
