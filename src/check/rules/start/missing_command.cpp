#include "rules/start/failures.hpp"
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

Apptainer starts in the caller's directory and not in WORKDIR, and mounts the host's /tmp over the image's.
)";

std::string absence_of(const StartFailure& failure) {
    if (failure.kind == StartFailure::Kind::interpreter_absent) {
        return fmt::format("the `#!` line of {} names `{}`, which is not {}", failure.command, failure.path,
                           has(failure.path, "/") ? "in the image" : "on PATH");
    }
    if (failure.path.empty()) return fmt::format("`{}` is not on PATH", failure.command);
    if (failure.found.empty()) return fmt::format("{} is not in the image", failure.path);
    return fmt::format("{} is a link to {}, which is not in the image", failure.path, failure.found);
}

std::string help_with_absence(const StartFailure& failure) {
    const std::string name = base_name(failure.path.empty() ? failure.command : failure.path);
    if (has(failure.path + failure.command, "=…")) {
        return "only a shell reads `NAME=value` before a command: set the variable apart";
    }
    if (has(failure.path.empty() ? failure.command : failure.path, " ")) {
        return "give each word of the command a string of its own, or on a `#!` line use `env -S`";
    }
    if (has(failure.path, "/") && failure.found.empty()) {
        return fmt::format("copy or install {}, or correct the path", failure.path);
    }
    if (has(failure.path, "/")) return fmt::format("copy {} into the image too", failure.found);
    if (name == "source") return "`source` is bash's: use `.`, or run the script with bash";
    if (failure.found.empty()) return fmt::format("install `{}`, or add its directory to PATH", name);
    if (base_name(failure.found) != name) {
        return fmt::format("use `{}`, which the image has, or link `{}` to it", base_name(failure.found), name);
    }
    return fmt::format("use {}, or add {} to PATH", failure.found, dir_name(failure.found));
}

/// A whole command line may have been taken for a name.
StartFailure without_arguments(StartFailure failure) {
    const bool is_of_interpreter = failure.kind == StartFailure::Kind::interpreter_absent;
    if (!is_of_interpreter) failure.command = shown_command(failure.command);
    if (!is_of_interpreter && !failure.path.empty()) failure.path = shown_command(failure.path);
    if (!failure.evidence.mount_point.empty()) {
        failure.evidence.mount_point = shown_command(failure.evidence.mount_point);
    }
    return failure;
}

Violation violation_for_absence(const Container& container, const StartFailure& failure) {
    const StartFailure shown = without_arguments(failure);
    Violation violation = violation_for(container, shown, absence_of(shown));
    violation.subject = failure.path.empty() ? failure.command : failure.path;
    violation.help = help_with_absence(shown);
    if (!failure.wanted.empty()) violation.notes.push_back("PATH is " + failure.wanted);
    if (failure.kind == StartFailure::Kind::interpreter_absent) {
        violation.layer = container.tree.layer_of(failure.command);
    }
    for (const Removal& removal : container.tree.removals()) {
        if (removal.replaced || (removal.path != failure.path && removal.path != failure.found)) continue;
        violation.layer = removal.removed_in;
        violation.notes.push_back(
            fmt::format("{} was deleted ({})", removal.path, container.image.describe_layer(removal.removed_in)));
    }
    return violation;
}

Violations check_missing_command(const Diagnosis& diagnosis) {
    using enum StartFailure::Kind;
    const Container& container = diagnosis.container;
    Violations violations;
    for (const StartFailure* failure : failures_of(diagnosis, {command_absent, script_absent, interpreter_absent})) {
        violations.push_back(violation_for_absence(container, *failure));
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
    return {"missing-command",
            "the command, its script or its interpreter is not in the image",
            missing_command_explanation,
            {"executable file not found in $PATH", "command not found", "exec /*: no such file or directory",
             "bad interpreter: No such file or directory", "cannot execute: required file not found", "can't open file",
             "FATAL: stat *: no such file or directory"},
            check_missing_command};
}

}  // namespace imgcheck
