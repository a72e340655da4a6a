#include "rules/start/failures.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view broken_script_explanation = R"(
The shell itself refuses a line of the start script. On Debian and Ubuntu, `/bin/sh` is dash, which lacks bash's arrays,
`function` and `pipefail`. Under `set -u`, reading a variable that is not set ends the script, as in
`PYTHONPATH=/app:$PYTHONPATH`. `conda activate` is a shell function, which a script must define first. And `exec "$@"`
fails if the arguments start with an option, as when a manifest's `args` have replaced the image's CMD.

Run the script with bash, give the variable a default, source conda's hook, or name the program before its options. A
variable that is not a search path is often given when the container is run, so its absence is an error only under
`--deployment`.
)";

Violation violation_for_variable(const Container& container, const StartFailure& failure) {
    const std::string& name = failure.fault.subject;
    const bool is_argument = !is_variable_name(name);
    const std::string what = is_argument ? "the argument $" + name : name;
    Violation violation =
        violation_for(container, failure, fmt::format("{} is not set, and is read under `set -u`", what));
    violation.help = fmt::format("write `${{{}:-}}`, or give it a value", name);
    if (!is_path_list(name) && !container.settings.circumstances.has_all_mounts) {
        violation.conditions.push_back({Condition::Kind::unless_described, "the container is given it"});
    }
    return violation;
}

Violation violation_for_fault(const Container& container, const StartFailure& failure) {
    const std::string& subject = failure.fault.subject;
    const auto worded = [&](const std::string& cause, std::string help) {
        Violation violation = violation_for(container, failure, cause);
        violation.help = std::move(help);
        return violation;
    };
    switch (failure.fault.kind) {
    case ScriptFault::Kind::unset_variable: return violation_for_variable(container, failure);
    case ScriptFault::Kind::option_for_exec:
        return worded(fmt::format("`exec` is given the option `{}` in place of a program", subject),
                      "start the arguments with the program: they replace the image's whole CMD");
    case ScriptFault::Kind::no_conda_hook:
        return worded(
            fmt::format("`{} activate` runs in a shell that lacks its hook", subject),
            fmt::format("run `eval \"$({})\"` first, or use `{} run`",
                        subject == "conda" ? "conda shell.bash hook" : subject + " shell hook -s bash", subject));
    default: break;
    }
    return worded(fmt::format("the shell is dash, which does not know {}", subject),
                  "run it with bash: start the script with `#!/bin/bash`, and do not call it with `sh`");
}

Violations check_broken_script(const Diagnosis& diagnosis) {
    Violations violations;
    for (const StartFailure* failure : failures_of(diagnosis, {StartFailure::Kind::refused_by_shell})) {
        if (failure->fault.kind == ScriptFault::Kind::read_only) continue;
        violations.push_back(violation_for_fault(diagnosis.container, *failure));
        violations.back().layer = diagnosis.container.tree.layer_of(failure->script);
    }
    return violations;
}

}  // namespace

Rule broken_script_rule() {
    return {"broken-script",
            "the shell refuses a line of the start script",
            broken_script_explanation,
            {"unbound variable", "parameter not set", "set: Illegal option", "Syntax error: * unexpected",
             "Bad substitution", "bad trap", "exec: *: invalid option", "Run 'conda init' before 'conda activate'",
             "Your shell has not been properly configured to use 'conda activate'", "Shell not initialized"},
            check_broken_script};
}

}  // namespace imgcheck
