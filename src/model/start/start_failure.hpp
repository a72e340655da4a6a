#pragma once

#include "shell/context.hpp"

namespace imgcheck {

/// Something that keeps a command from starting, before any library is looked for.
struct StartFailure {
    enum class Kind : std::uint8_t {
        command_absent,
        /// The operand of a shell or of Python.
        script_absent,
        not_executable,
        wrong_architecture,
        /// The `#!` line ends in a carriage return.
        carriage_return,
        /// An engine is given a script that has no `#!` line.
        no_interpreter_line,
        interpreter_absent,
        venv_interpreter_absent,
        venv_of_other_version,
        permission_denied,
        user_absent,
        /// The wrapper at `path` is to become the user `found`, which the runtime does not allow.
        user_switch,
        preload_absent,
        /// PYTHONHOME names a folder without Python's library.
        python_home_empty,
        /// The program `found` is given a whole command, which it does not run.
        command_as_arguments,
        /// See `fault`.
        refused_by_shell,
    };

    Kind kind = Kind::command_absent;
    /// As it was written. For an interpreter, the script that names it.
    std::string command;
    /// What is at fault: the absent or denied file or directory, or the virtual environment. Empty for a name that is
    /// nowhere on PATH.
    std::string path;
    /// What is there instead: a link's target, a program of a like name, an architecture or a version.
    std::string found;
    /// The version that a virtual environment was made for, or the PATH that was searched.
    std::string wanted;
    /// The script that runs the command. Empty for the image's own.
    std::string script;
    Identity user;
    Evidence evidence;
    /// A program later on PATH, which runs instead.
    std::string replacement;
    /// It lies in a branch of the script that may not run.
    bool is_in_branch = false;
    /// False if the container goes on, without the command or the library.
    bool is_fatal = true;
    ScriptFault fault;
};

}  // namespace imgcheck
