#pragma once

#include "shell/state.hpp"

// A shell's own command line, and the files that it reads first.
namespace imgcheck {

struct ShellCall {
    /// The letters of its options.
    std::string flags;
    Strings options;
    Strings operands;
    bool reads_startup_files = true;
};

ShellCall parse_shell_call(const Strings& command);

bool is_dash_at(const FileTree& tree, const std::string& shell);

/// Only newer releases of dash have the option, and then its name is in their file.
bool lacks_pipefail(const FileTree& tree, const std::string& shell);

/// Those that are there, and that the process may read.
Strings startup_files(const FileTree& tree, const Process& process, const ShellCall& call, bool is_bash,
                      bool is_interactive);

}  // namespace imgcheck
