#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view hidden_by_mount_explanation = R"(
A mount hides all that the image has beneath it. A project's folder mounted at /app takes away /app/.venv, and a cache
mounted at a home directory takes away the packages in its .local. The program then starts only if the mount holds
the same files.

Mount a narrower directory, or install outside it, such as under /opt. This check needs `--deployment` or `--mount`.
)";

std::string mount_over(const Container& container, const LoadedObject& object) {
    const std::string* mount = find_first(container.image.mounts, [&](const std::string& one) {
        return is_within(object.path, one) || is_within(object.real_path, container.tree.settled_path(one));
    });
    return mount ? *mount : "";
}

Violations check_hidden_by_mount(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const Mount& mount : container.settings.circumstances.read_mounts) {
        if (mount.hidden_packages.empty()) continue;
        violations.push_back(
            {.impact = Impact::hazard,
             .message = fmt::format("the mount at {} hides the packages in {}", mount.target, mount.hidden_packages),
             .subject = mount.target,
             .help = fmt::format("mount a narrower directory, or install them outside {}", mount.target)});
    }
    if (container.image.mounts.empty()) return violations;
    for (const Run& run : container.runs) {
        if (!run.program.is_primary()) continue;
        for (const LoadedObject& object : run.resolution.objects) {
            const bool is_needed = !object.unloaded && run.resolution.load_of(object.attempt).weight <= Weight::gpu;
            const std::string mount = is_needed && !object.elf->is_from_host() ? mount_over(container, object) : "";
            // A mount of the very file is there to replace it.
            if (mount.empty() || container.tree.is_file(mount)) continue;
            Violation& violation = violations.emplace_back(violation_for(
                run.program,
                fmt::format("the mount at {} hides {}, so {} will fail", mount, object.path, run.program.title)));
            violation.evidence.read = {object.path};
            violation.subject = mount;
            violation.help = fmt::format("mount a narrower directory, or install it outside {}", mount);
            break;
        }
    }
    return violations;
}

}  // namespace

Rule hidden_by_mount_rule() {
    return {"hidden-by-mount",
            "a mount hides a program or a library that it loads",
            hidden_by_mount_explanation,
            {},
            check_hidden_by_mount};
}

}  // namespace imgcheck
