#pragma once

#include "tree/permissions.hpp"

namespace imgcheck {

/// Why an obstacle may not be one when the container runs.
struct Doubt {
    enum class Kind : std::uint8_t {
        none,
        mounted,    // the path `subject` may be
        installed,  // by the script `subject`
        made,       // by an earlier command, or by the runtime
        path_set,   // by the script `subject`, in a way that was not followed
        branch,     // of the script `subject`, which may not run
        asked_for,  // by the script `subject`, which stops without some variable or mount
        replaced,   // by the program `subject`, later on PATH
        unread,     // the directory `subject`
    };

    Kind kind = Kind::none;
    std::string subject;
};

/// Something that keeps a command from starting, before any library is looked for.
struct Obstacle {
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
        preload_absent,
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
    Doubt doubt;
    /// False if the container goes on, without the command or the library.
    bool is_fatal = true;
};

}  // namespace imgcheck
