#include "rules/deployment/unknowns.hpp"
#include "rules/start/obstacles.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_command_explanation = R"(
The image's command, a program that its entrypoint script needs, or the interpreter on a `#!` line is not in the
image. Often the image has only `python3`, the program lies in an environment that is not on PATH, or a later stage
copied a link without its target. The engine names the script even when it is the interpreter that is absent.

It is a warning if a volume or an earlier command may supply the file, and for a script, which may be mounted.
Install the program, put its directory on PATH, or name it by its whole path.
)";

std::string absence_of(const Obstacle& obstacle) {
    if (obstacle.kind == Obstacle::Kind::interpreter_absent) {
        return fmt::format("the `#!` line of {} names `{}`, which is not {}", obstacle.command, obstacle.path,
                           has(obstacle.path, "/") ? "in the image" : "on PATH");
    }
    if (obstacle.path.empty()) return fmt::format("`{}` is not on PATH", obstacle.command);
    if (obstacle.found.empty()) return fmt::format("{} is not in the image", obstacle.path);
    return fmt::format("{} is a link to {}, which is not in the image", obstacle.path, obstacle.found);
}

std::string help_with_absence(const Obstacle& obstacle) {
    const std::string name = base_name(obstacle.path.empty() ? obstacle.command : obstacle.path);
    if (has(name, " ")) return "give each word of the command a string of its own, or on a `#!` line use `env -S`";
    if (has(obstacle.path, "/") && obstacle.found.empty()) {
        return fmt::format("copy or install {}, or correct the path", obstacle.path);
    }
    if (has(obstacle.path, "/")) return fmt::format("copy {} into the image too", obstacle.found);
    if (name == "source") return "`source` is bash's: use `.`, or run the script with bash";
    if (obstacle.found.empty()) return fmt::format("install `{}`, or add its directory to PATH", name);
    if (base_name(obstacle.found) != name) {
        return fmt::format("use `{}`, which the image has, or link `{}` to it", base_name(obstacle.found), name);
    }
    return fmt::format("use {}, or add {} to PATH", obstacle.found, dir_name(obstacle.found));
}

Violations check_missing_command(const Diagnosis& diagnosis) {
    using enum Obstacle::Kind;
    const Container& container = diagnosis.container;
    Violations violations;
    for (const Obstacle* obstacle : obstacles_of(diagnosis, {command_absent, script_absent, interpreter_absent})) {
        Violation violation = violation_for(container, *obstacle, absence_of(*obstacle));
        violation.help = help_with_absence(*obstacle);
        if (!obstacle->wanted.empty()) violation.notes.push_back("PATH is " + obstacle->wanted);
        if (!obstacle->wanted.empty() && !obstacle->found.empty()) doubt_if_unknown(container, "PATH", violation);
        if (obstacle->kind == interpreter_absent) violation.layer = container.tree.layer_of(obstacle->command);
        for (const Removal& removal : container.tree.removals()) {
            if (removal.replaced || (removal.path != obstacle->path && removal.path != obstacle->found)) continue;
            violation.layer = removal.removed_in;
            violation.notes.push_back(
                fmt::format("{} was deleted ({})", removal.path, container.image.describe_layer(removal.removed_in)));
        }
        violations.push_back(std::move(violation));
    }
    return violations;
}

}  // namespace

Rule missing_command_rule() {
    return {
        "missing-command",
        "the command, its script or its interpreter is not in the image",
        missing_command_explanation,
        {"executable file not found in $PATH", "command not found", "exec /*: no such file or directory",
         "bad interpreter: No such file or directory", "cannot execute: required file not found", "can't open file"},
        check_missing_command};
}

}  // namespace imgcheck
