#include "rules/start/obstacles.hpp"
#include "shell/kept_words.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_command_explanation = R"(
The image's command, a program that its entrypoint script needs, or the interpreter on a `#!` line is not in the
image. Often the image has only `python3`, the program lies in an environment that is not on PATH, or a later stage
copied a link without its target. The engine names the script even when it is the interpreter that is absent.

It is a warning if a volume or an earlier command may supply the file. So it is for a script, which may be mounted,
unless `--deployment` shows all the mounts.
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
    if (has(obstacle.path + obstacle.command, "=…"))
        return "only a shell reads `NAME=value` before a command: set the variable apart";
    if (has(obstacle.path.empty() ? obstacle.command : obstacle.path, " "))
        return "give each word of the command a string of its own, or on a `#!` line use `env -S`";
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

/// A whole command line may have been taken for a name.
Obstacle without_arguments(Obstacle obstacle) {
    const bool is_of_interpreter = obstacle.kind == Obstacle::Kind::interpreter_absent;
    if (!is_of_interpreter) obstacle.command = shown_command(obstacle.command);
    if (!is_of_interpreter && !obstacle.path.empty()) obstacle.path = shown_command(obstacle.path);
    if (!obstacle.evidence.mount_point.empty())
        obstacle.evidence.mount_point = shown_command(obstacle.evidence.mount_point);
    return obstacle;
}

Violation violation_for_absence(const Container& container, const Obstacle& obstacle) {
    const Obstacle shown = without_arguments(obstacle);
    Violation violation = violation_for(container, shown, absence_of(shown));
    violation.subject = obstacle.path.empty() ? obstacle.command : obstacle.path;
    violation.help = help_with_absence(shown);
    if (!obstacle.wanted.empty()) violation.notes.push_back("PATH is " + obstacle.wanted);
    if (obstacle.kind == Obstacle::Kind::interpreter_absent)
        violation.layer = container.tree.layer_of(obstacle.command);
    for (const Removal& removal : container.tree.removals()) {
        if (removal.replaced || (removal.path != obstacle.path && removal.path != obstacle.found)) continue;
        violation.layer = removal.removed_in;
        violation.notes.push_back(
            fmt::format("{} was deleted ({})", removal.path, container.image.describe_layer(removal.removed_in)));
    }
    return violation;
}

Violations check_missing_command(const Diagnosis& diagnosis) {
    using enum Obstacle::Kind;
    const Container& container = diagnosis.container;
    Violations violations;
    for (const Obstacle* obstacle : obstacles_of(diagnosis, {command_absent, script_absent, interpreter_absent})) {
        violations.push_back(violation_for_absence(container, *obstacle));
    }
    // The script of a launcher such as torchrun.
    for (const PythonCommand& command : container.python_commands) {
        const std::string& path = command.imports->missing_script;
        if (path.empty() || !command.is_main || std::ranges::count(violations, path, &Violation::subject) > 0) continue;
        violations.push_back(violation_for_absence(
            container,
            {.kind = script_absent,
             .command = path,
             .path = path,
             .script = command.invocation.script,
             .evidence = {.absent = {path}, .mount_point = path, .moment = {.step = command.invocation.step}},
             .is_in_branch = !command.invocation.is_certain}));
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
