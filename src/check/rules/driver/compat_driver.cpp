#include "cuda/compat.hpp"
#include "rules/driver/driver_choice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view compat_driver_explanation = R"(
`/usr/local/cuda/compat` holds a user-mode driver for data-centre hosts whose own is older than the toolkit. The
container runtime turns it on when that is so. Forced first, it fails on every host with a newer driver and on
consumer GPUs, so an image that worked breaks when its host is upgraded.

Take the directory off the path and leave the choice to the runtime. This is a warning, unless `--driver` or `--gpu`
names a host on which it fails. That includes an older driver which the library's own note does not list. Inside a
running container, the runtime's own `00-compat` file in ld.so.conf.d is no fault.
)";

/// "under WSL 2", or nothing if the target host is not known to reject this compat driver.
std::string failing_host(const Host& host, const CompatDriver& compat) {
    if (host.runtime == Runtime::wsl2) return "under WSL 2";
    const Gpu* consumer = find_first(host.gpus, [](const Gpu& gpu) { return gpu.brand == "geforce"; });
    if (consumer && host.driver.major() != compat.version.major()) return "on the " + consumer->name;
    const bool is_outrun = compat.version && host.driver.major() > compat.version.major();
    return is_outrun || compat.excludes(host.driver) ? "with driver " + host.driver.text() : "";
}

Violations check_compat_driver(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (DriverChoice& choice : drivers_that_win(container, DriverKind::compat)) {
        if (container.image.is_running() && is_turned_on_by_runtime(container.tree, dir_name(choice.path)) &&
            choice.violation.variable.empty()) {
            continue;
        }
        Violation& violation = violations.emplace_back(std::move(choice.violation));
        const CompatDriver compat(container.system.tree.find(choice.path));
        const std::string failure = failing_host(diagnosis.host(), compat);
        if (failure.empty()) violation.impact = Impact::hazard;
        if (!failure.empty()) violation.host_fault = "compat driver";
        violation.message =
            fmt::format("the compat driver {}is forced ahead of the host's `{}`, so CUDA will fail {}",
                        compat.version ? compat.version.text() + " " : "", violation.library,
                        failure.empty() ? "on hosts with a newer driver and on consumer GPUs" : failure);
        if (!compat.branches.empty()) violation.notes.push_back("it works with the drivers " + compat.branch_listing());
        if (!container.host.model().runs_as_caller) {
            violation.help += "; the runtime turns the compat driver on where it is needed";
        }
    }
    return violations;
}

}  // namespace

Rule compat_driver_rule() {
    return {"compat-driver",
            "the forward-compatibility driver is forced ahead of the host's",
            compat_driver_explanation,
            {"system has unsupported display driver / cuda driver combination",
             "forward compatibility was attempted on non supported HW", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
             "error 803", "error 804"},
            check_compat_driver};
}

}  // namespace imgcheck
