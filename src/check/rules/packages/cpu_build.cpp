#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view cpu_build_explanation = R"(
A CPU wheel index left as the default, conda finding no driver during the build, or a CPU wheel installed over the
GPU one all give a framework that never uses the GPU. Installing a toolkit does not help. CUDA.jl has its own form
of this: precompiled with no driver and no version preference, it has no runtime.

Some GPU images carry a CPU build on purpose, so this is reported only if it displaced a GPU build, or if the image
is meant for a GPU and nothing else in it can use one.
)";

bool is_meant_for_gpu(const Container& container) {
    const Host& host = container.host;
    const auto is_nvidias = [](const auto& variable) {
        return variable.first.starts_with("NVIDIA_") || variable.first == "CUDA_VERSION";
    };
    return !host.gpus.empty() || host.driver || !container.inventory.installations().empty() ||
           std::ranges::any_of(container.environment.variables(), is_nvidias);
}

/// The newest wheels are built for the newest CUDA, which the host may not run.
void fit_advice_to_host(const Host& host, Violation& violation) {
    const std::vector<int> majors = host.cuda_majors();
    if (majors.empty() || majors == Host().cuda_majors() || violation.command().empty()) return;
    violation.help += fmt::format("; choose a build for CUDA {}, since the host limits that", majors.back());
    if (majors.back() != Host().cuda_majors().back() && !has(violation.command(), "==")) {
        violation.remedies.back().command.clear();
    }
}

Violations check_cpu_build(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    const bool has_gpu_user = std::ranges::any_of(container.runs, [](const Run& run) {
        const Program& program = run.program;
        return (program.uses_gpu() && program.role != Role::helper) || !program.skipped.empty() ||
               (program.cpu_build && program.cpu_build->displaced_gpu_build);
    });
    Violations violations;
    for (const Run& run : container.runs) {
        const std::optional<CpuBuild>& build = run.program.cpu_build;
        if (!build || container.host.has_no_gpu) continue;
        if (!build->displaced_gpu_build && (has_gpu_user || !is_meant_for_gpu(container))) continue;
        Violation& violation = violations.emplace_back(violation_for(
            run.program, fmt::format("{} {}, so it cannot use the GPU", run.program.title, build->reason)));
        if (!build->displaced_gpu_build) {
            violation.notes.emplace_back("the image is meant for a GPU, and nothing else in it can use one");
        }
        violation.subject = run.program.directory;
        violation.help = build->help;
        propose_other_build(container, run.program, violation);
        // Other releases from the same source are CPU builds too.
        std::erase_if(violation.remedies,
                      [](const Remedy& one) { return one.changes.front().kind == Change::Kind::find_release; });
        propose(container, run.program, build->cure, violation);
        container.tree.walk(run.program.directory, [&](const std::string&, const Node& node) {
            violation.layer = std::max(violation.layer, node.elf() ? node.layer : -1);
            return true;
        });
        fit_advice_to_host(container.settings.host, violation);
        blame_variable(run.program, build->chosen_by, violation);
    }
    return violations;
}

}  // namespace

Rule cpu_build_rule() {
    return {"cpu-build",
            "a framework in a GPU image was built for the CPU",
            cpu_build_explanation,
            {"Torch not compiled with CUDA enabled", "CUDAExecutionProvider' is not in available provider names",
             "a CUDA-enabled jaxlib is not installed", "could not find an appropriate CUDA runtime",
             "compiled without GPU support", "not compiled with CUDA support", "Not compiled with GPU support",
             "CUDA Setup failed despite GPU being available"},
            check_cpu_build};
}

}  // namespace imgcheck
