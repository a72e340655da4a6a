#pragma once

#include "shell/context.hpp"

// supervisord's configuration. Each program is kept as a shell script, and so under the same rules for secrets.
namespace imgcheck {

/// The shell variable that stands for `%(here)s`.
constexpr const char* supervisor_folder_variable = "supervisor_here";

struct SupervisedProgram {
    std::string name;
    std::string user;
    std::string script;
    /// Of the file that describes it.
    std::string folder;
};

struct SupervisorSettings {
    /// Those that it starts by itself.
    std::vector<SupervisedProgram> programs;
    /// A script that exports what all of them get.
    std::string variables;
    /// Every file that counts was kept, and nothing may have changed it.
    bool is_whole = true;
};

/// Empty for a file of any other kind.
std::string reduce_supervisor_file(std::string_view bytes, const Strings& variables);
/// With the files that it includes.
SupervisorSettings read_supervisor_settings(ShellContext& context, const std::string& path);

}  // namespace imgcheck
