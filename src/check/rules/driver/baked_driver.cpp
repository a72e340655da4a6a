#include "rules/advice.hpp"
#include "rules/driver/driver_choice.hpp"
#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view baked_driver_explanation = R"(
The user-mode driver must be exactly the version of the host's kernel module, so the runtime mounts it. A copy in
the image works only on hosts with that very version. In a system directory it can also stop the container from
starting, typically under WSL 2.

Copies come from apt packages such as `libnvidia-compute-*` and `nvidia-cuda-toolkit`, and from wheels that bundled
libcuda. Building under the NVIDIA runtime leaves empty files where the driver was mounted. Remove the package or
the files, and build with plain runc.
)";

Violations empty_driver_on_path(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::broken_driver)) {
        for (const Fault& fault : faults) {
            const Run& run = *fault.run;
            const Problem& problem = *fault.problem;
            Violation& violation = violations.emplace_back(
                violation_for(run.program, fmt::format("{} hides the host's `{}` and cannot be loaded ({})",
                                                       problem.path, problem.name, problem.detail)));
            violation.library = problem.name;
            violation.help = "delete the file; a build under the NVIDIA runtime leaves empty ones behind";
            violation.problems = {&problem};
            violation.remedies = ways_to_drop(container, {.path = problem.path, .route = {Via::environment}});
            propose(container, run.program, {{Change::Kind::delete_file, problem.path}}, violation);
        }
    }
    return violations;
}

Violations driver_in_system_directory(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    // JetPack 4 images have empty placeholders on purpose.
    if (container.environment.is_set("NVIDIA_REQUIRE_JETPACK") || container.tree.exists("/etc/nv_tegra_release")) {
        return {};
    }

    Strings files;
    for (const std::string& directory : default_directories(container.tree, container.machine)) {
        for (const char* pattern : {"/libcuda.so.*", "/libnvidia-ml.so.*"}) {
            for (const std::string& path : container.tree.glob(directory + pattern)) {
                const Lookup file = container.tree.find(path);
                const bool is_hosts = file && container.image.is_running() && driver_kind(file) == DriverKind::baked;
                if (file && !is_hosts) {
                    add_unique(files, join_path(container.tree.real_path(directory), base_name(path)));
                }
            }
        }
    }
    // Apptainer mounts nothing there.
    if (files.empty() || container.host.has_no_gpu || container.host.model().runs_as_caller) return {};
    const bool is_wsl = diagnosis.host().runtime == Runtime::wsl2;
    const Distribution* owner = container.inventory.packages.owner(container.tree.find(files.front()));
    Violation violation{
        .impact = is_wsl ? Impact::failure : Impact::hazard,
        .message = fmt::format("{} lies where the runtime mounts the host's driver, so the container {}", files.front(),
                               is_wsl ? "will not start under WSL 2" : "may not start on some hosts, such as WSL 2"),
        .library = std::string(driver_library(files.front())->soname),
        .help = owner ? "remove the package " + owner->name : "delete the driver's files, and build with plain runc",
        .layer = container.tree.entry(files.front())->layer};
    if (files.size() > 1) violation.notes.push_back("the files are " + listing(files));
    const bool is_packaged = owner && (owner->manager == Manager::dpkg || owner->manager == Manager::rpm);
    propose(container, Program(),
            is_packaged ? Changes{{Change::Kind::remove_with_system, owner->name}}
                        : changes_for(Change::Kind::delete_file, files),
            violation);
    return {violation};
}

Violations check_baked_driver(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations = empty_driver_on_path(diagnosis);
    for (DriverChoice& choice : drivers_that_win(container, DriverKind::baked)) {
        Violation& violation = violations.emplace_back(std::move(choice.violation));
        const Version& driver = diagnosis.host().driver;
        const bool differs = driver && choice.version.major() > 1 && choice.version.first(driver.size()) != driver;
        if (!differs) violation.impact = Impact::hazard;
        if (differs) violation.host_fault = "baked driver";
        violation.message = fmt::format(
            "the driver library {} hides the host's, so CUDA will fail {}", choice.path,
            differs ? "with driver " + driver.text() : "on every host whose driver is not that very version");
    }
    append(violations, driver_in_system_directory(diagnosis));
    return violations;
}

}  // namespace

Rule baked_driver_rule() {
    return {"baked-driver",
            "the image holds driver files that belong to the host",
            baked_driver_explanation,
            {"libnvidia-ml.so.1: file exists", "is empty, not checked", "Driver/library version mismatch",
             "libcuda.so.1: file too short"},
            check_baked_driver};
}

}  // namespace imgcheck
