#include "validate/driver_check.hpp"

#include "cuda/driver.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr int stub_error = 34;
constexpr int no_device_error = 100;

bool has_system_driver(const Container& container) {
    const auto holds_it = [&](const std::string& directory) {
        const Lookup file = container.tree.find(join_path(directory, cuda_driver));
        return file && driver_kind(file) == DriverKind::baked;
    };
    return std::ranges::any_of(default_directories(container.tree, container.machine), holds_it);
}

/// The probe's answer in words. The mere lack of a driver or a device is a skip.
Outcome interpreted(Outcome outcome, bool is_stub_harmless) {
    const Strings files = outcome.all("file");
    for (const std::string& device : outcome.all("device")) {
        outcome.detail += fmt::format("; {} (sm_{})", after(device, " "), before(device, " "));
    }
    if (outcome.status == Status::skipped && has(outcome.detail, "cannot open shared object")) {
        outcome.detail = "there is no driver here";
    } else if (outcome.code == stub_error && is_stub_harmless) {
        outcome = {Status::skipped,
                   "there is no driver here, only a stub that will lose to the one that the runtime adds"};
    } else if (outcome.code == no_device_error) {
        outcome.status = Status::skipped;
        outcome.detail = fmt::format("{} loads, and finds no device", files.empty() ? cuda_driver : files.front());
    } else if (outcome.status == Status::failed && !files.empty()) {
        outcome.detail += " (" + files.front() + ")";
    }
    return outcome;
}

/// NVIDIA's runtime adds libcuda only for the capability `compute`.
std::string capabilities_without_driver(const Container& container) {
    if (contains(granted_capabilities(container.environment), "compute")) return {};
    const std::string asked = container.environment.get("NVIDIA_DRIVER_CAPABILITIES");
    return fmt::format("NVIDIA_DRIVER_CAPABILITIES={} lacks `compute`, so the runtime leaves the driver out", asked);
}

/// The driver's file has the exact release in its name, except under WSL and on Jetson.
Version release_of_driver(const Outcome& seen) {
    const Strings cuda = seen.all("cuda");
    if (cuda.empty()) return {};
    const Version supported = Version::parse(cuda.front());
    const Version named = Version::parse(library_suffix(base_name(canonical_path(seen.all("file").front()))));
    const Version oldest = paired_driver(supported);
    return cuda_of_driver(named) == cuda_of_driver(oldest) ? std::max(named, oldest) : oldest;
}

std::vector<Gpu> gpus_seen(const Outcome& seen) {
    std::vector<Gpu> gpus;
    for (const std::string& device : seen.status == Status::passed ? seen.all("device") : Strings()) {
        gpus.push_back(
            {std::string(after(device, " ")), static_cast<int>(parse_number(before(device, " ")).value_or(0))});
    }
    return gpus;
}

}  // namespace

DriverCheck check_driver(const Container& container, const Probe& probe, const Blame& blame, bool requires_gpu) {
    const Outcome seen = probe.run("driver", container.start.environment);
    const Finding* shadow = blame.error_of_rule({"stub-driver", "baked-driver"});
    DriverCheck check{.outcome = interpreted(seen, !shadow && !has_system_driver(container)),
                      .is_real = seen.facts.contains("file") && seen.code != stub_error,
                      .release = release_of_driver(seen),
                      .gpus = gpus_seen(seen)};
    if (check.outcome.status != Status::skipped) return check;

    const Finding* hidden = check.is_real ? blame.error_of_rule({"hidden-gpus"}) : nullptr;
    const bool expects_driver = requires_gpu || path_exists("/dev/nvidiactl");
    const std::string kept_out = expects_driver && !check.is_real ? capabilities_without_driver(container) : "";
    if (const Finding* cause = shadow ? shadow : hidden) {
        check.outcome = {Status::failed, check.outcome.detail + "; the image is at fault: " + cause->message};
    } else if (!kept_out.empty()) {
        check.outcome = {Status::failed, check.outcome.detail + "; the image is at fault: " + kept_out};
    } else if (requires_gpu) {
        check.outcome = {Status::failed, check.outcome.detail +
                                             "; --require-gpu was given, and the host is at fault: start the container "
                                             "with `--gpus all` or a CDI device"};
    }
    return check;
}

}  // namespace imgcheck
