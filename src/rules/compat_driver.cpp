#include "rules/driver_choice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view compat_driver_explanation = R"(
`/usr/local/cuda/compat` holds a user-mode driver for data-centre hosts whose own is older than the toolkit. The
container runtime turns it on when that is so. Forced first, it fails on every host with a newer driver and on
consumer GPUs, so an image that worked breaks when its host is upgraded.

Take the directory off the path and leave the choice to the runtime. This is a warning, unless `--driver` or `--gpu`
names a host on which it fails.
)";

Findings check_compat_driver(const Evidence& evidence) {
    const Host& host = evidence.context.settings.host;
    Findings findings;
    for (DriverChoice& choice : drivers_that_win(evidence.context, DriverKind::compat)) {
        Finding& finding = findings.emplace_back(std::move(choice.finding));
        const bool is_older = choice.version.major() > 1 && host.driver.major() > choice.version.major();
        const Gpu* consumer = find_first(host.gpus, [](const Gpu& gpu) { return gpu.brand == "geforce"; });
        std::string failure = "on hosts with a newer driver and on consumer GPUs";
        if (is_older) failure = "with driver " + host.driver.text();
        if (consumer && host.driver.major() != choice.version.major()) failure = "on the " + consumer->name;
        if (host.runtime == Runtime::wsl2) failure = "under WSL 2";
        if (failure.starts_with("on hosts")) finding.severity = Severity::warning;
        finding.message =
            fmt::format("the compat driver {}is forced ahead of the host's `{}`, so CUDA will fail {}",
                        choice.version.major() > 1 ? choice.version.text() + " " : "", finding.library, failure);
        finding.help += "; the runtime turns the compat driver on where it is needed";
    }
    return findings;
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
