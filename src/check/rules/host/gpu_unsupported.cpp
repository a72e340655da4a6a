#include "cuda/jetson.hpp"
#include "rules/advice.hpp"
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
an error where its support matrix or a report confirms the boundary, unless the image has another framework. The rest give a warning: a program may never call them, or get by on
their PTX. So does a compiler that is older than the GPU: JAX's own, or the NVRTC that PyTorch uses for a few operators.

The GH200, GB200, GB300, GB10 and Jetsons come only with an Arm processor, so they need an image for arm64. An image
that needs the libraries which a Jetson's runtime mounts runs only on a Jetson.
)";

Violation lack_of_code(const Container& container, const ProgramNeeds& needs, const Gpu& gpu) {
    const Program& program = needs.run->program;
    Violation violation = violation_for(
        program, fmt::format("{} has no code for the {}, so {} will fail there", program.title, gpu.title(),
                             program.is_extension() ? "its own kernels" : "every kernel launch"));
    violation.library = needs.core_library;
    violation.layer = layer_of(container, program);
    propose_other_build(container, program, violation);
    violation.subject = fmt::format("{} sm_{}", program.directory, gpu.capability);
    if (!needs.code.empty()) {
        const std::size_t others = needs.core_library_count - 1;
        violation.notes.push_back(others == 0 ? fmt::format("{} holds {}", needs.core_library, needs.code_listing())
                                              : fmt::format("{} and {} together hold {}", needs.core_library,
                                                            counted(others, "other file"), needs.code_listing()));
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
    const bool is_program = !program.parts.empty() || part.kind == RangedPart::Kind::jax;
    const std::string subject =
        !is_program ? fmt::format("{} uses {}, which", program.title, part.title()) : program.title;
    std::string outcome = fmt::format("what needs {} {} fail there", part.name(), is_too_old ? "will" : "may");
    if (part.kind == RangedPart::Kind::nvrtc) outcome = "the operators that it compiles at run time will fail there";
    if (part.kind == RangedPart::Kind::jax) outcome = "ptxas may refuse all that it compiles there";
    if (verdict.support == Support::no) outcome = "it will refuse to run there";
    Violation violation =
        violation_for(program, fmt::format("{} {} the {}, so {}", subject,
                                           is_too_old ? "no longer supports" : "is older than", gpu.title(), outcome));
    if (verdict.support != Support::no) violation.impact = Impact::hazard;
    violation.subject = fmt::format("{} sm_{}", program.parts.empty() ? part.path : program.directory, gpu.capability);
    violation.layer = container.tree.layer_of(part.path);
    violation.notes.push_back(fmt::format("the file is {}{}", part.path, container.origin_of(part.path)));
    if (const Distribution* owner = container.inventory.packages.owner(container.tree.find(part.path));
        owner && owner->manager == Manager::pip && program.python) {
        propose(container, program, {{Change::Kind::find_release, owner->name}}, violation);
    }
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
            Violation& violation =
                violations.emplace_back(part ? release_misfit(diagnosis.container, program, verdict, gpu)
                                             : lack_of_code(diagnosis.container, needs, gpu));
            if (is_dispensable(needs, diagnosis.needs)) violation.impact = Impact::hazard;
            violation.gpu = gpu.name;
            violation.host_fault = part ? fmt::format("{} {}", part->name(), part->release.first(2).text())
                                        : fmt::format("no sm_{} code", gpu.capability);
        }
    }
}

Violation other_processor(const Container& container, const Gpu& gpu) {
    return {.evidence = {.variables = {image_architecture}},
            .message = fmt::format("the image is for {}, and the {} comes only with an Arm processor, so no program of "
                                   "the image will start there",
                                   container.image.architecture, gpu.name),
            .subject = "architecture " + gpu.name,
            .help = "build it with `--platform linux/arm64`",
            .host_fault = "needs arm64",
            .gpu = gpu.name};
}

void check_jetson_libraries(const Container& container, const Gpu& gpu, Violations& violations) {
    for (const Run& run : container.runs) {
        const LoadedObject* mounted = find_first(run.resolution.objects, [&](const LoadedObject& one) {
            return one.elf->is_from_host() && is_jetson_library(one.name) &&
                   run.resolution.load_of(one.attempt).weight <= Weight::gpu;
        });
        if (!mounted) continue;
        Violation& violation = violations.emplace_back(violation_for(
            run.program, fmt::format("{} needs `{}`, which only a Jetson supplies, so it will not load on the {}",
                                     run.program.title, mounted->name, gpu.name)));
        violation.library = mounted->name;
        violation.subject = gpu.name;
        violation.help = "use builds for Arm servers (SBSA) in place of JetPack's";
        violation.host_fault = "for Jetson";
        violation.gpu = gpu.name;
    }
}

Violations check_gpu_unsupported(const Diagnosis& diagnosis) {
    const Host& host = diagnosis.host();
    Violations violations;
    for (const Gpu& gpu : host.gpus) {
        if (gpu.needs_arm && diagnosis.container.image.architecture != "arm64") {
            violations.push_back(other_processor(diagnosis.container, gpu));
            continue;
        }
        if (!gpu.is_jetson()) check_jetson_libraries(diagnosis.container, gpu, violations);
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
