#include "start/start_text.hpp"

#include "shell/script_text.hpp"
#include "shell/syntax.hpp"
#include "start/supervisor.hpp"
#include "start/users.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

std::string exports_of(const Json& values, const Strings& variables) {
    std::string script;
    for (const auto& [name, value] : values.members()) {
        if (is_variable_name(name)) script += "export " + name + "=" + shell_quote(value.text()) + "\n";
    }
    return script.empty() ? "" : reduce_shell_script(script, variables);
}

std::string reduce_conda_state(std::string_view bytes, const Strings& variables) {
    return exports_of(Json::try_parse(bytes).value_or(Json())["env_vars"], variables);
}

/// A file of etc/conda/env_vars.d. It may have any name, so it is told by setting a variable that matters.
std::string reduce_conda_variables(std::string_view bytes, const Strings& variables) {
    const Json values = Json::try_parse(bytes).value_or(Json());
    const auto matters = [&](const auto& member) { return matches_any(variables, member.first); };
    return std::ranges::any_of(values.members(), matters) ? exports_of(values, variables) : "";
}

std::string script_or_first_line(std::string_view bytes, const Strings& variables) {
    // pip writes a shell header when the interpreter's path is long; the rest of such a file is Python.
    if (bytes.starts_with("#!/bin/sh\n'''exec' ")) {
        const std::string_view header = before(after(bytes, "exec' "), "\n");

        // A relocatable environment's scripts use the interpreter beside them.
        if (has(header, "dirname")) return "#!./" + base_name(trim(before(header, R"( "$0" "$@")"), "'")) + "\n";
        return "#!" + std::string(trim(before(header, " "), "\"'")) + "\n";
    }
    const Strings line = words(before(bytes, "\n").substr(2));
    if (std::ranges::any_of(line, [](const std::string& word) { return is_shell_name(base_name(word)); })) {
        return reduce_shell_script(bytes, variables);
    }
    return reduce_interpreter_line(bytes);
}

/// Of sudo's settings, only the PATH that it gives.
std::string secure_path_in(std::string_view bytes) {
    const std::string line = matching_lines(bytes, {"Defaults[ \t]*secure_path*=*"});
    return std::string(trim(before(after(after(line, "secure_path"), "="), "\n"), "\" "));
}

Strings with_usual_variables(const Strings& variables) {
    Strings wanted{"LD_*",   "*PATH",      "CUDA*", "NVIDIA_*",  "NCCL_*",
                   "PYTHON", "PYTHONHOME", "CC",    "*ENV_NAME", "VIRTUAL_ENV"};
    append(wanted, variables);
    return wanted;
}

}  // namespace

TextKind supervisor_text_kind(const Strings& variables) {
    const Strings wanted = with_usual_variables(variables);
    const auto reduce = [=](std::string_view bytes) { return reduce_supervisor_file(bytes, wanted); };
    return {{"*.conf", "*.ini"}, small_text, reduce, join(wanted, " ")};
}

TextKinds start_text_kinds(const Strings& variables) {
    const Strings wanted = with_usual_variables(variables);
    const std::string settings = join(wanted, " ");
    const auto reducer = [&](auto reduce) { return [=](std::string_view bytes) { return reduce(bytes, wanted); }; };
    return {{{}, small_text, reducer(script_or_first_line), settings, "#!"},
            {{"passwd"}, small_text, reduce_users},
            {{"group"}, small_text, reduce_groups},
            {{"sudoers"}, small_text, secure_path_in},
            {{"state"}, small_text, reducer(reduce_conda_state), settings},
            {{"*.json"}, 2 << 10, reducer(reduce_conda_variables), settings},
            {{"*.sh", "*.bash", "*bashrc", "*profile", ".bash_aliases", ".bash_env", ".bash_login", "bash_env",
              "shinit*", "activate", "env", "*.env"},
             small_text,
             reducer(reduce_shell_script),
             settings}};
}

}  // namespace imgcheck
