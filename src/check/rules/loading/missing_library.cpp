#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_library_explanation = R"(
A program needs a library, and no layer holds it. Slim base images lack system libraries that wheels take for granted,
such as OpenCV's libGL.so.1. NVIDIA's `runtime` images leave out CUPTI, and its `base` images nearly everything, so a
multi-stage build easily loses a library that the build stage had. A step that trims the image can delete one too.

Install the one package that supplies it. Avoid the `cuda` metapackage, which brings a driver. A library that only
one feature needs is a warning, unless LD_LIBRARY_PATH names its directory or `--require` names the feature.
)";

void note_whereabouts(const Container& container, const Fault& fault, Violation& violation) {
    for (const Removal& removal : container.tree.removals()) {
        if (removal.replaced || base_name(removal.path) != violation.library) continue;
        violation.notes.push_back(
            fmt::format("{} was deleted in {}", removal.path, container.image.describe_layer(removal.removed_in)));
        violation.layer = removal.removed_in;
        violation.help = "keep it in the final image";
    }
    for (const std::string& path : container.inventory.catalog.libraries_like(violation.library)) {
        if (!container.tree.exists(path)) violation.notes.push_back(fmt::format("{} is a link to nothing", path));
        if (const ElfFacts* elf = container.tree.find(path).elf(); elf && elf->machine != container.machine) {
            violation.notes.push_back(
                fmt::format("the loader passes over {}, which is built for {}", path, processor_of(*elf)));
        }
    }
    const auto cached = container.inventory.catalog.scratch_libraries.find(violation.library);
    if (cached != container.inventory.catalog.scratch_libraries.end()) {
        violation.notes.push_back(fmt::format("the copy at {} is in a cache or build tree", cached->second));
    }
    if (!fault.copies.empty()) {
        violation.notes.push_back(fmt::format("the copy at {} is private to another package", fault.copies.front()));
    }
}

Violations check_missing_library(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::absent)) {
        const Fault& first = faults.front();
        Violation& violation = violations.emplace_back(
            violation_for(container, faults,
                          fmt::format("cannot load {}, which {} not in the image",
                                      code_listing(libraries_of(faults), 3), faults.size() == 1 ? "is" : "are"),
                          path_names_component(container, first.library)));
        violation.notes.push_back(searched_note(container, first));
        if (first.requester >= 0) violation.layer = container.tree.layer_of(first.requester_object().real_path);
        note_whereabouts(container, first, violation);
        advise_install(container, faults, violation);
        if (violation.help.empty()) {
            violation.help = "install the package that supplies it, or copy it from the build stage";
        }
    }
    return violations;
}

}  // namespace

Rule missing_library_rule() {
    return {
        "missing-library",
        "a library that a program loads is not in the image",
        missing_library_explanation,
        {"lib*.so*: cannot open shared object file", "error while loading shared libraries",
         "Error loading shared library", "Cannot dlopen some GPU libraries", "Failed to create CUDAExecutionProvider",
         "Could not load dynamic library", "CUDA Setup failed despite GPU being available", "Unable to load cuPTI",
         "CUPTI could not be loaded", "not found in the system path", "Could not find cuda drivers on your machine",
         "cuDNN is unavailable*for CUDA Execution Provider", "cuFFT is unavailable for CUDA Execution Provider"},
        check_missing_library};
}

}  // namespace imgcheck
