#include "scan/manifest_lines.hpp"

#include "shell/marks.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace imgcheck {
namespace {

Strings variables_behind(const Finding& finding) {
    Strings names{finding.variable};
    for (const Remedy& remedy : finding.remedies) {
        for (const Change& change : remedy.changes) {
            if (change.is_of_variable()) names.push_back(change.name);
        }
    }
    if (finding.rule == "missing-command" && !has(finding.subject, "/")) names.emplace_back("PATH");
    if (finding.rule == "missing-module") append(names, {"PYTHONPATH", "PYTHONHOME", "PATH"});
    if (finding.rule == "missing-preload") names.emplace_back("LD_PRELOAD");
    return names;
}

}  // namespace

Place manifest_cause(const DeployedContainer& deployed, const Finding& finding) {
    if (finding.rule == "no-matching-pool") return deployed.selector.place;
    if (finding.rule == "container-refused") {
        return finding.subject == "user" ? deployed.user_place : deployed.selector.place;
    }
    if (finding.rule == "no-gpu-request") return deployed.place;
    if (finding.rule == "permission-denied" && deployed.user_place) return deployed.user_place;
    if (deployed.mounts.contains(finding.subject)) return deployed.mounts.at(finding.subject).place;
    for (const std::string& name : variables_behind(finding)) {
        if (deployed.variables.contains(name)) return deployed.variables.at(name).place;
    }
    const bool is_of_command = is_one_of(finding.rule, {"missing-command", "unrunnable-command", "missing-module"});
    // The image's entrypoint may have been what set the path.
    const bool skips_entrypoint = deployed.entrypoint && finding.first_edits();
    return is_of_command || skips_entrypoint ? deployed.command_place : Place();
}

std::string target_of(const DeployedContainer& deployed) {
    const std::string& image = deployed.image;
    if (!is_known(image)) {
        fail("{}: line {}: the image's name has a variable that is not set; set it, or give the image as a target",
             deployed.place.file, deployed.place.line);
    }
    // A project often has a folder that is named like its image.
    const bool has_transport =
        matches_any({"oci:*", "oci-archive:*", "docker-*:*", "containers-storage:*", "rootfs:*", "*://*"}, image);
    return !has_transport && path_exists(std::string(before(image, ":"))) ? "docker://" + image : image;
}

}  // namespace imgcheck
