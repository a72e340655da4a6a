#include "analysis/copies.hpp"
#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view wrong_major_explanation = R"(
A wheel's default CUDA moved while the base image stayed, or the reverse. The soname that the program asks for is
nowhere in the image, and the one that is there cannot stand in. In CUDA 11 even the minor is part of CUPTI's
soname. TensorFlow and ONNX Runtime carry on with the CPU, so this can go unnoticed.

Choose the build of the program that matches the image, or install the wanted major beside the other. No variable
helps, and a link from one name to the other makes things worse.
)";

Violations check_wrong_major(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::wrong_major)) {
        const Fault& first = faults.front();
        Violation& violation = violations.emplace_back(violation_for(
            container, faults,
            fmt::format("cannot load {}: only another version is installed", code_listing(libraries_of(faults), 3)),
            path_names_component(container, first.library)));
        const LoadedObject& requester = first.requester_object();
        const int asked_major = component_of(requester.name)
                                    ? container.inventory.cuda_major_of(container.tree.find(requester.real_path))
                                    : 0;
        const Version& cuda = first.run->program.cuda;
        const bool blames_requester = asked_major != 0 && cuda && asked_major != cuda.major();
        if (blames_requester) {
            violation.notes.push_back(fmt::format("{} is built for CUDA {}, and the program for CUDA {}{}",
                                                  requester.path, asked_major, cuda.text(),
                                                  container.origin_of(requester.path)));
        } else if (cuda) {
            violation.notes.push_back("it was built for CUDA " + cuda.text());
        }
        const Fault* compared =
            find_first(faults, [&](const Fault& fault) { return !other_majors(container, fault.library).empty(); });
        const Strings installed = compared ? other_majors(container, compared->library) : Strings();
        for (const std::string& path : installed) {
            violation.notes.push_back(fmt::format("{} cannot stand in{}", path, container.origin_of(path)));
        }
        violation.layer = container.tree.layer_of(requester.real_path);
        if (blames_requester) {
            violation.help =
                fmt::format("replace {} with its build for CUDA {}", component_of(requester.name)->title, cuda.major());
            continue;
        }
        const auto is_ruled_out = [&](const std::string& path) {
            return container.settings.host.rules_out(container.inventory.cuda_major_of(container.tree.find(path)));
        };
        if (first.weight <= Weight::gpu && (installed.empty() || !std::ranges::all_of(installed, is_ruled_out))) {
            violation.help = "use a build of the program for the version that is installed";
        }
        advise_install(container, faults, violation);
    }
    return violations;
}

}  // namespace

Rule wrong_major_rule() {
    return {"wrong-major",
            "a library is installed only in another major version",
            wrong_major_explanation,
            {"lib*.so.*: cannot open shared object file", "Cannot dlopen some GPU libraries",
             "Failed to create CUDAExecutionProvider", "Could not load dynamic library",
             "Library libcublas.so.* is not found or cannot be loaded"},
            check_wrong_major};
}

}  // namespace imgcheck
