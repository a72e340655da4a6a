#include "rules/driver/driver_choice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view stub_driver_explanation = R"(
The toolkit's `stubs/libcuda.so` exists so that programs can be linked on a machine with no driver. It has the real
driver's soname, and every call to it fails. If it is found before the host's driver, no GPU is usable.

Keep stubs in LIBRARY_PATH, which only the linker reads, and out of LD_LIBRARY_PATH. Keep them out of
ld.so.conf.d too: the legacy hook puts the driver first in ld.so.cache, but under CDI a file that sorts earlier wins.
)";

/// Some programs open the unversioned name, which the stubs directory has even without a libcuda.so.1 link.
Violations unversioned_stub(const Container& container) {
    for (const std::string& entry : container.start.environment.entries(library_path)) {
        const Lookup file =
            container.system.tree.find(join_path(container.image.working_directory, entry) + "/libcuda.so");
        if (!file) continue;
        if (driver_kind(file) != DriverKind::stub) break;
        return {
            {.impact = Impact::hazard,
             .message = fmt::format(
                 "LD_LIBRARY_PATH leads to the link-time stubs in {}, which a program gets if it opens `libcuda.so`",
                 entry),
             .library = "libcuda.so",
             .help = "move the directory to LIBRARY_PATH, which only the linker reads",
             .variable = library_path,
             .remedies = {{{Change::Kind::remove, library_path, entry}}}}};
    }
    return {};
}

Violations check_stub_driver(const Diagnosis& diagnosis) {
    Violations violations;
    for (DriverChoice& choice : drivers_that_win(diagnosis.container, DriverKind::stub)) {
        Violation& violation = violations.emplace_back(std::move(choice.violation));
        violation.message = fmt::format("the link-time stub {} hides the host's `{}`, so every call to it will fail",
                                        choice.path, violation.library);
        violation.help += "; stubs belong in LIBRARY_PATH, which only the linker reads";
    }
    return violations.empty() && !diagnosis.container.host.has_no_gpu ? unversioned_stub(diagnosis.container)
                                                                      : violations;
}

}  // namespace

Rule stub_driver_rule() {
    return {"stub-driver",
            "a link-time stub hides the host's driver",
            stub_driver_explanation,
            {"CUDA driver is a stub library", "CUDA_ERROR_STUB_LIBRARY", "cudaErrorStubLibrary", "error 34"},
            check_stub_driver};
}

}  // namespace imgcheck
