#include "analysis/copies.hpp"
#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view mixed_cuda_majors_explanation = R"(
Two majors on disk are harmless. They do harm when a handle from one reaches the other in the same process, when
cuDNN's front end finds two runtimes and refuses to run, or when a package compiles at run time with an nvcc of
another major than torch's.

Pin torch and its extensions to one CUDA, and point CUDA_HOME at that major's toolkit. Each of these needs a
particular call to fail, so they are warnings.
)";

void check_one_process(const Container& container, const Run& run, Violations& violations) {
    for (const std::string_view stem : {"cublas", "cublasLt", "cudart"}) {
        std::map<int, const LoadedObject*> by_major;
        for (const LoadedObject& object : run.resolution.objects) {
            const bool counts = !object.unloaded && library_stem(object.name) == stem &&
                                run.resolution.load_of(object.attempt).weight != Weight::optional;
            if (counts) by_major.try_emplace(Version::parse(library_suffix(object.elf->soname)).major(), &object);
        }
        if (by_major.size() < 2) continue;
        const LoadedObject& first = *by_major.begin()->second;
        const LoadedObject& last = *by_major.rbegin()->second;
        Violation& violation = violations.emplace_back(violation_for(
            run.program, fmt::format("{} loads both `{}` and `{}`, and fails if a handle passes from one to the other",
                                     run.program.title, first.elf->soname, last.elf->soname)));
        violation.library = last.elf->soname;
        for (const LoadedObject* object : {&first, &last}) {
            violation.notes.push_back(
                chain_to(run.resolution, object->attempt, object->parent, object->name, object->by_dlopen) +
                container.origin_of(object->path));
        }
        violation.help = "use builds for one CUDA major";
        // Some sonames are the same in two majors, so the stranger may have come in behind the wrong copy of one.
        for (const LoadedObject* object : {&first, &last}) {
            const LoadedObject& parent = run.resolution.object(object->parent);
            const Strings copies =
                component_of(parent.name) ? fitting_copies(container, run.program, parent.name) : Strings();
            if (copies.empty() || container.tree.real_path(copies.front()) == parent.real_path) continue;
            violation.notes.push_back(
                fmt::format("{}, though it is built for another CUDA", winner_note(container, run.resolution, parent)));
            append(violation.remedies, ways_to_drop(container, parent));
            append(violation.remedies, ways_to_reach(container, {{parent.name, copies.front()}}));
        }
        return;
    }
}

void check_compiler(const Container& container, const Program& framework, const Python& python,
                    Violations& violations) {
    const Distribution* compiling = nullptr;
    for (const std::string& name : framework.description->extensions.compiling) {
        compiling = compiling ? compiling : container.inventory.packages.find(python.search_path, name);
    }
    const Environment& variables = framework.workload.environment;
    std::string home = variables.get(variables.is_set("CUDA_HOME") ? "CUDA_HOME" : "CUDA_PATH");
    if (home.empty()) home = dir_name(dir_name(container.tree.which("nvcc", variables.entries("PATH"))));
    if (!home.starts_with('/')) home = "/usr/local/cuda";
    const auto& installations = container.inventory.installations();
    const Installation* toolkit =
        find_first(installations, [&](const Installation& one) { return one.root == container.tree.real_path(home); });
    if (!compiling || !toolkit || !container.tree.exists(home + "/bin/nvcc") ||
        toolkit->version.major() == framework.cuda.major()) {
        return;
    }
    Violation& violation = violations.emplace_back(violation_for(
        framework,
        fmt::format("{} is built for CUDA {} and {} is CUDA {}, so {} will fail when it compiles", framework.title,
                    framework.cuda.text(), home, toolkit->version.text(), compiling->name)));
    violation.subject = "nvcc";
    violation.variable = "CUDA_HOME";
    violation.help = fmt::format("point CUDA_HOME at a toolkit of {}'s major", framework.module);
    for (const Installation& other : installations) {
        if (other.version.major() == framework.cuda.major() && container.tree.exists(other.root + "/bin/nvcc")) {
            violation.remedies.push_back({{Change::Kind::set, "CUDA_HOME", other.root}});
        }
    }
}

void check_cudnn_front_end(const Container& container, const Program& framework, const Python& python,
                           Violations& violations) {
    if (!container.inventory.packages.find(python.search_path, "nvidia-cudnn-frontend") ||
        framework.workload.environment.is_set("CUDNN_FRONTEND_CUDART_LIB_NAME")) {
        return;
    }
    const std::string other = framework.cuda.major() == 12 ? "libcudart.so.13" : "libcudart.so.12";
    if (framework.cuda.major() < 12 || !find_library(container.system, framework.workload, other)) return;
    Violation& violation = violations.emplace_back(violation_for(
        framework, fmt::format("`{}` is within reach beside {}'s runtime, so cuDNN's front end will refuse to run",
                               other, framework.module)));
    violation.library = other;
    violation.variable = "CUDNN_FRONTEND_CUDART_LIB_NAME";
    violation.help = "name the runtime that it should use";
    violation.remedies = {{{Change::Kind::set, violation.variable, soname_in("cudart", framework.cuda)}}};
}

Violations check_mixed_cuda_majors(const Diagnosis& diagnosis) {
    Violations violations;
    for (const Run& run : diagnosis.container.runs) {
        if (diagnosis.is_broken(run) || run.program.role == Role::application) continue;
        check_one_process(diagnosis.container, run, violations);
        if (!run.program.description || run.program.description->extensions.libraries.empty() ||
            !run.program.uses_gpu() || !run.program.python) {
            continue;
        }
        check_compiler(diagnosis.container, run.program, *run.program.python, violations);
        check_cudnn_front_end(diagnosis.container, run.program, *run.program.python, violations);
    }
    for (Violation& violation : violations) violation.impact = Impact::hazard;
    return violations;
}

}  // namespace

Rule mixed_cuda_majors_rule() {
    return {"mixed-cuda-majors",
            "two CUDA majors meet in one process or one build",
            mixed_cuda_majors_explanation,
            {"Multiple libcudart libraries found", "The detected CUDA version * mismatches",
             "CUBLAS_STATUS_NOT_INITIALIZED", "PyTorch and * were compiled with different CUDA"},
            check_mixed_cuda_majors};
}

}  // namespace imgcheck
