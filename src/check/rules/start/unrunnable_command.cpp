#include "rules/start/failures.hpp"
#include "shell/kept_words.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view unrunnable_command_explanation = R"(
The command's file is there, and the kernel will not run it. It lacks the execute bit, was built for another
architecture, or is a script that does not start with `#!`. A script that was saved with Windows line endings names an
interpreter such as `/bin/sh\r`, so the engine says that a file is missing which is plainly there. A command
also does not run if an ENTRYPOINT, often the base image's, takes it for arguments; `ENTRYPOINT []` clears that.

Copy the file with `COPY --chmod=755`, build it for the image's platform, or save it with LF line endings and no byte
order mark. `*.sh text eol=lf` in .gitattributes keeps Git from converting it.
)";

Violation violation_for_unrunnable(const Container& container, const StartFailure& failure) {
    const std::string& path = failure.path;
    const auto worded = [&](const std::string& cause, std::string help, const std::string& command = {}) {
        Violation violation = violation_for(container, failure, cause);
        violation.help = std::move(help);
        if (!command.empty()) violation.remedies = {Remedy::running(command)};
        return violation;
    };
    switch (failure.kind) {
    case StartFailure::Kind::wrong_architecture:
        return worded(fmt::format("{} is built for {} and the image is for {}", path, failure.found, failure.wanted),
                      "build or download it for linux/" + failure.wanted);
    case StartFailure::Kind::carriage_return:
        return worded(failure.found.empty() ? fmt::format("the lines of {} end in carriage returns (CRLF)", path)
                                            : fmt::format("the `#!` line of {} ends in a carriage return (CRLF)", path),
                      "save it with LF line endings", "sed -i 's/\\r$//' " + shell_quote(path));
    case StartFailure::Kind::no_interpreter_line:
        return worded(
            fmt::format("{} does not start with `#!`", path),
            "make `#!/bin/sh` or `#!/bin/bash` its very first characters, with no byte order mark before them");
    case StartFailure::Kind::command_as_arguments: {
        Violation violation =
            worded(fmt::format("`{}` takes the command `{} …` for its own arguments", failure.found,
                               shown_command(failure.command)),
                   "an ENTRYPOINT, also one from the base image, gets CMD as arguments: clear it with `ENTRYPOINT []`");
        violation.subject = failure.command;
        return violation;
    }
    default: break;
    }
    if (!container.tree.is_file(path)) return worded(path + " is not a regular file", "name the program itself");
    return worded(path + " is not executable", "copy it with `COPY --chmod=755`", "chmod +x " + shell_quote(path));
}

Violations check_unrunnable_command(const Diagnosis& diagnosis) {
    using enum StartFailure::Kind;
    Violations violations;
    for (const StartFailure* failure : failures_of(diagnosis, {not_executable, wrong_architecture, carriage_return,
                                                               no_interpreter_line, command_as_arguments})) {
        violations.push_back(violation_for_unrunnable(diagnosis.container, *failure));
    }
    return violations;
}

}  // namespace

Rule unrunnable_command_rule() {
    return {"unrunnable-command",
            "The command's file cannot be executed",
            unrunnable_command_explanation,
            {"exec format error", "exec /*: no such file or directory", "cannot execute binary file",
             "^M: bad interpreter", "\\r': No such file or directory", "$'\\r': command not found"},
            check_unrunnable_command};
}

}  // namespace imgcheck
