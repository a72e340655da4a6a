#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view gpu_unsupported_explanation = R"(
A cubin runs on its own architecture and on later minors of the same major. PTX is compiled by the driver for any
later GPU. Targets that end in `a` run on that one architecture only. imgcheck reads the fat binaries themselves,
since a package's metadata can be wrong.

Choose another build of the framework, or rebuild with the GPU's architecture in the list. Changing the base image
does nothing for kernels that live in a wheel. A framework's core library gives an error, and an extension with less
a warning. This check needs `--gpu`.

Releases of cuDNN, cuBLAS, ptxas and TensorRT each have an oldest and a newest GPU. TensorRT refuses any other, which is
an error unless the image has another framework. The rest give a warning: a program may never call them, or get by on
their PTX.
)";

Violation lack_of_code(const ProgramNeeds& needs, const Gpu& gpu) {
    const Program& program = needs.run->program;
    Violation violation = violation_for(
        program, fmt::format("{} has no code for the {}, so {} will fail there", program.title, gpu.title(),
                             program.is_extension() ? "its own kernels" : "every kernel launch"));
    violation.library = needs.core_library;
    violation.subject = fmt::format("{} sm_{}", program.directory, gpu.capability);
    if (!needs.code.empty()) {
        violation.notes.push_back(fmt::format("{} holds {}", needs.core_library, needs.code_listing()));
    }
    if (gpu.capability < program.lowest_capability) {
        violation.notes.push_back(fmt::format("this release needs sm_{} or later", program.lowest_capability));
        violation.help = "use a release that supports this GPU, or a newer GPU";
    } else if (const int lowest = lowest_capability(needs.cuda.major()); gpu.capability < lowest) {
        violation.notes.push_back(fmt::format("CUDA {} needs sm_{} or later", needs.cuda.major(), lowest));
        violation.help = "use a build for an older CUDA, or a newer GPU";
    } else {
        violation.help = fmt::format("use a build that includes sm_{}, which takes CUDA {} or later", gpu.capability,
                                     first_cuda_for(gpu.capability).text());
    }
    return violation;
}

Violation release_misfit(const Container& container, const Program& program, const GpuVerdict& verdict,
                         const Gpu& gpu) {
    const RangedPart& part = *verdict.part;
    const bool is_too_old = verdict.fit == Fit::gpu_too_old;
    const std::string subject =
        program.parts.empty() ? fmt::format("{} uses {}, which", program.title, part.title()) : program.title;
    const std::string outcome = verdict.support == Support::no ? "it will refuse to run there"
                                                               : fmt::format("what needs {} {} fail there", part.name(),
                                                                             is_too_old ? "will" : "may");
    Violation violation =
        violation_for(program, fmt::format("{} {} the {}, so {}", subject,
                                           is_too_old ? "no longer supports" : "is older than", gpu.title(), outcome));
    if (verdict.support != Support::no) violation.impact = Impact::hazard;
    violation.subject = fmt::format("{} sm_{}", program.parts.empty() ? part.path : program.directory, gpu.capability);
    violation.layer = container.tree.layer_of(part.path);
    violation.notes.push_back(fmt::format("the file is {}{}", part.path, container.origin_of(part.path)));
    const Version first = first_release_for(part.kind, gpu.capability);
    const bool needs_newer_cuda = part.kind == RangedPart::Kind::cudnn && gpu.capability >= 100;
    violation.help = is_too_old ? fmt::format("use an earlier {}, or a newer GPU", part.name())
                                : fmt::format("use {} {} or later{}", part.name(), first.text(),
                                              needs_newer_cuda ? ", built for CUDA 12 or later" : "");
    return violation;
}

void check_programs_on(const Diagnosis& diagnosis, const Gpu& gpu, Violations& violations) {
    std::vector<const Description*> failed;
    for (const ProgramNeeds& needs : diagnosis.needs) {
        const Program& program = needs.run->program;
        if (contains(failed, program.base)) continue;
        for (const GpuVerdict& verdict : needs.objections_to(gpu.capability)) {
            if (verdict.support > Support::partial) continue;
            if (program.description && verdict.support == Support::no) failed.push_back(program.description);
            const RangedPart* part = verdict.part;
            Violation& violation = violations.emplace_back(
                part ? release_misfit(diagnosis.container, program, verdict, gpu) : lack_of_code(needs, gpu));
            if (is_dispensable(needs, diagnosis.needs)) violation.impact = Impact::hazard;
            violation.gpu = gpu.name;
            violation.host_fault = part ? fmt::format("{} {}", part->name(), part->release.first(2).text())
                                        : fmt::format("no sm_{} code", gpu.capability);
        }
    }
}

Violations check_gpu_unsupported(const Diagnosis& diagnosis) {
    const Host& host = diagnosis.host();
    Violations violations;
    for (const Gpu& gpu : host.gpus) {
        check_programs_on(diagnosis, gpu, violations);
        const int dropped = driver_that_drops(gpu.capability);
        if (dropped == 0 || host.driver.major() < dropped) continue;
        violations.push_back(
            {.message = fmt::format("driver {} does not support the {}", host.driver.text(), gpu.title()),
             .subject = gpu.name,
             .help = fmt::format("this is the host's fault: use a driver before {}", dropped),
             .host_fault = fmt::format("driver drops sm_{}", gpu.capability),
             .gpu = gpu.name});
    }
    return violations;
}

}  // namespace

Rule gpu_unsupported_rule() {
    return {"gpu-unsupported",
            "a program has no device code for the target GPU",
            gpu_unsupported_explanation,
            {"no kernel image is available for execution on the device",
             "is not compatible with the current PyTorch installation", "CUDA_ERROR_NO_BINARY_FOR_GPU",
             "invalid device function", "error 209", "Target GPU SM * is not supported by this TensorRT release",
             "ptxas does not support CC", "is not defined for option 'gpu-name'"},
            check_gpu_unsupported};
}

}  // namespace imgcheck
