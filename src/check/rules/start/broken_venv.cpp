#include "rules/start/failures.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view broken_venv_explanation = R"(
A virtual environment holds no Python, only a link to the one that made it. When the environment is copied into
another stage, that Python may be absent there. Or the link leads to another version, which looks for packages in
another directory and finds none. Python also dies at once if PYTHONHOME names a folder without its library, such as
the environment.

Install the same version of Python at the same path in the final stage, or copy it along. uv keeps its own under
`~/.local/share/uv/python` unless UV_PYTHON_INSTALL_DIR says otherwise.
)";

Violations check_broken_venv(const Diagnosis& diagnosis) {
    using enum StartFailure::Kind;
    Violations violations;
    for (const StartFailure* failure : failures_of(diagnosis, {venv_interpreter_absent, venv_of_other_version})) {
        const std::string& venv = failure->path;
        if (failure->kind == venv_interpreter_absent) {
            const std::string cause =
                fmt::format("the Python of {} is a link to {}, which is not in the image", venv, failure->found);
            violations.push_back(violation_for(diagnosis.container, *failure, cause));
            violations.back().help =
                fmt::format("install or copy {} in the final stage, or make {} there", failure->found, venv);
            continue;
        }
        violations.push_back(violation_for(diagnosis.container, *failure, ""));
        violations.back().message =
            fmt::format("{} was made for Python {} and runs Python {}, so none of its packages can be imported", venv,
                        failure->wanted, failure->found);
        violations.back().help = fmt::format("give the final stage Python {}, or make {} with Python {}",
                                             failure->wanted, venv, failure->found);
    }
    for (const StartFailure* failure : failures_of(diagnosis, {python_home_empty})) {
        const std::string cause =
            fmt::format("PYTHONHOME names {}, which lacks the library of Python {}", failure->path, failure->wanted);
        Violation& violation = violations.emplace_back(violation_for(diagnosis.container, *failure, cause));
        violation.variable = "PYTHONHOME";
        violation.help = "unset PYTHONHOME: a virtual environment is chosen by PATH";
        violation.remedies = {{{Change::Kind::unset, "PYTHONHOME"}}};
    }
    return violations;
}

}  // namespace

Rule broken_venv_rule() {
    return {"broken-venv",
            "a virtual environment's Python is absent or of another version",
            broken_venv_explanation,
            {"/bin/python: no such file or directory", "/bin/python: bad interpreter", "Broken symlink at",
             "No module named 'encodings'"},
            check_broken_venv};
}

}  // namespace imgcheck
