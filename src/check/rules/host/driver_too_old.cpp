#include "cuda/compat.hpp"
#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view driver_too_old_explanation = R"(
Each CUDA major has a lowest driver: 450.80.02 for 11, 525.60.13 for 12 and 580 for 13. Within a major any later
driver will do, except where only PTX fits the GPU: then the driver must be as new as the toolkit that made the PTX.
The CUDA of a program with a static runtime is read from its cubins. A GPU has a lowest driver too, such as 570 for
the B200.

Upgrade the driver, or use builds for an older CUDA. On data-centre GPUs the image's compat driver can bridge the
gap, and the finding is then a warning, unless that library's note leaves the host's branch out. This check needs
`--driver`.
)";

/// One that a script turns on if it suits the host. It probes it, or may add its directory to the path, or, as in NGC's
/// images, links it into a directory beside its own that is on the path and absent until then.
std::optional<CompatDriver> compat_driver_tried_by_start(const Container& container) {
    const FileTree& tree = container.tree;
    Strings directories;
    for (const Invocation& invocation : container.start.invocations) {
        append(directories, invocation.environment.entries(library_path));
    }
    for (const Unknown& unknown : container.start.unknowns) append(directories, unknown.directories);
    for (const std::string& entry : container.start.environment.entries(library_path)) {
        if (has(entry, "/compat/") && !tree.exists(entry)) append(directories, tree.glob(dir_name(entry) + "/*"));
    }
    for (const std::string& directory : directories) {
        const Lookup file = tree.find(join_path(directory, cuda_driver));
        if (file && driver_kind(file) == DriverKind::compat) return CompatDriver(file);
    }
    return std::nullopt;
}

/// The compat driver that the program gets, or else the one that a script or the runtime may turn on.
std::optional<CompatDriver> compat_driver_for(const Container& container, const Run& run, const Host& host) {
    if (host.runtime == Runtime::wsl2) return std::nullopt;
    if (const LoadedObject* loaded = run.resolution.loaded(cuda_driver)) {
        const Lookup file = container.system.tree.find(loaded->real_path);
        if (driver_kind(file) == DriverKind::compat) return CompatDriver(file);
    }
    if (std::optional<CompatDriver> tried = compat_driver_tried_by_start(container)) return tried;
    return host.model().runs_hooks ? offered_compat_driver(container.tree) : std::nullopt;
}

/// Within a major any release will do, unless the driver has to compile its PTX.
std::string way_without_upgrade(const Host& host, const Gpu& gpu, bool is_for_ptx) {
    const std::vector<int> majors = host.cuda_majors();
    const auto is_too_new = [&](const Gpu& one) {
        return host.has_driver_below(first_driver_for(one.capability).first(1));
    };
    if (majors.empty() || std::ranges::any_of(host.gpus, is_too_new)) return {};
    if (!is_for_ptx) return fmt::format(", or use builds for CUDA {}", majors.back());
    return fmt::format(", or use a build that has a cubin for sm_{} or PTX no newer than CUDA {}'s", gpu.capability,
                       cuda_of_driver(host.driver).text());
}

Violation old_driver_violation(const Diagnosis& diagnosis, const ProgramNeeds& needs, const Gpu& gpu) {
    const Host& host = diagnosis.host();
    const Program& program = needs.run->program;
    const Version needed = needs.driver(gpu.capability);
    const bool is_for_ptx = !host.has_driver_below(needs.driver());
    const std::string reason =
        is_for_ptx ? "to compile its PTX for the " + gpu.title() : fmt::format("for CUDA {}", needs.cuda.major());
    const Version& shown = is_for_ptx ? needed : needs.driver();
    Violation violation = violation_for(program, fmt::format("{} needs driver {} {}, and the host has {}",
                                                             program.title, shown.text(), reason, host.driver.text()));
    violation.subject = reason;
    violation.help = "upgrade the driver" + way_without_upgrade(host, gpu, is_for_ptx);
    violation.host_fault = "driver < " + (shown.major() == host.driver.major() ? shown : shown.first(1)).text();
    if (is_for_ptx) violation.gpu = gpu.name;
    violation.layer = layer_of(diagnosis.container, program);
    propose_other_build(diagnosis.container, program, violation);
    const std::optional<CompatDriver> compat = compat_driver_for(diagnosis.container, *needs.run, host);
    if (!compat || compat->version < needed || gpu.brand == "geforce") return violation;
    if (compat->excludes(host.driver)) {
        violation.notes.push_back(fmt::format("the image's compat driver {} works only with the drivers {}",
                                              compat->version.text(), compat->branch_listing()));
    } else {
        violation.conditions.push_back({compat->branches.empty() ? Condition::Kind::unless_compat_driver_serves
                                                                 : Condition::Kind::unless_compat_driver_is_on,
                                        compat->version.text()});
    }
    return violation;
}

Violations check_driver_too_old(const Diagnosis& diagnosis) {
    const Host& host = diagnosis.host();
    Violations violations;
    for (const Gpu& gpu : host.gpus_or_unknown()) {
        for (const ProgramNeeds& needs : diagnosis.needs) {
            if (host.has_driver_below(needs.driver(gpu.capability))) {
                violations.push_back(old_driver_violation(diagnosis, needs, gpu));
            }
        }
        // Some GPUs came out a little before their toolkit, so only the branch counts.
        const Version first = first_driver_for(gpu.capability).first(1);
        if (!host.has_driver_below(first)) continue;
        violations.push_back({.evidence = {.is_of_host = true},
                              .message = fmt::format("driver {} is older than the {}, which needs {} or later",
                                                     host.driver.text(), gpu.title(), first.text()),
                              .subject = gpu.name,
                              .help = "this is the host's fault: upgrade the driver",
                              .host_fault = "driver < " + first.text(),
                              .gpu = gpu.name});
    }
    return violations;
}

}  // namespace

Rule driver_too_old_rule() {
    return {
        "driver-too-old",
        "the target driver is older than the image needs",
        driver_too_old_explanation,
        {"CUDA driver version is insufficient for CUDA runtime version", "The NVIDIA driver on your system is too old",
         "the provided PTX was compiled with an unsupported toolchain", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
         "error 35", "error 222"},
        check_driver_too_old};
}

}  // namespace imgcheck
