#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view literal_command_explanation = R"(
ENV runs no shell, so `ENV CUDNN_PATH=$(dirname ...)` stores the command's text and not its output. Lines like it are
often copied from instructions for a terminal.

Run the command once, and write its result into the ENV line. Or let a RUN step make a link at a fixed path, and name
that. Only variables that hold paths are checked: a prompt such as PS1 may hold a command on purpose.
)";

Violations check_literal_command(const Diagnosis& diagnosis) {
    static const Strings path_names{"*PATH", "*_HOME", "*_DIR", "*_ROOT", "LD_PRELOAD"};
    Violations violations;
    for (const auto& [name, value] : diagnosis.container.environment.variables()) {
        if (!matches_any(path_names, name) || !matches_any({"*$(*)*", "*`*`*"}, value)) continue;
        // library-path-entry reports an entry that starts with one.
        if (name == library_path && (value.starts_with("$(") || has(value, ":$("))) continue;
        violations.push_back({.impact = Impact::hazard,
                              .message = name + " holds the text of a command, which ENV does not run",
                              .subject = name,
                              .help = "write the command's result into the ENV line",
                              .variable = name});
    }
    return violations;
}

}  // namespace

Rule literal_command_rule() {
    return {"literal-command",
            "a variable holds the text of a command in place of a path",
            literal_command_explanation,
            {},
            check_literal_command};
}

}  // namespace imgcheck
