#pragma once

#include "launchers/launcher_syntax.hpp"
#include "source/image.hpp"
#include "start/start_failure.hpp"

namespace imgcheck {

/// The PATH that engines give a container whose image has none.
constexpr const char* default_search_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// A program that a start runs, with the environment that it gets.
struct Invocation {
    /// The first is the program's path. One that is not known, or was not kept of a script, is empty.
    Strings arguments;
    Environment environment;
    std::string directory = "/";
    /// False in a branch that may not run, and where the script allows for a failure, as in `x || true`.
    bool is_certain = true;
    Identity user;
    /// It is the main command, or its failure would end the container.
    bool is_vital = true;
    /// As in `Moment`.
    int step = 0;
    /// The script that runs it. Empty for the image's own command.
    std::string script;
    /// It is what the container is for: its main command, or one that a supervisor keeps running.
    bool is_main = false;
    /// It is a Python script that was followed to the program that it puts in its place.
    bool hands_over = false;
};

/// One way of starting the container. Entrypoint scripts, profiles and conda activation give each its own variables.
struct Start {
    /// Completes "when the container is started …".
    std::string manner;
    Environment environment;
    /// The main command comes last.
    std::vector<Invocation> invocations;
    /// The script that last set each variable.
    std::map<std::string, std::string> set_by;
    /// What its scripts may do to files and variables, and what of them could not be followed.
    Unknowns unknowns;
    /// If its scripts run `ldconfig`, the directories that they give it.
    std::optional<Strings> ldconfig_directories;
    /// A script that stops unless it is given some variable or mount. It was followed as if it went on.
    std::string stopping_script;
    /// It ends in an interactive shell, has no command, or could not be followed to a program.
    bool is_open_ended = false;
    /// Who runs the main command.
    Identity user;
    /// The files and directories that its scripts give another mode or owner.
    Strings reassigned_paths;
    /// Only the image's own start has any.
    std::vector<StartFailure> failures;
    /// The step of the main command, or one after all others if there is none.
    int main_step = INT_MAX;

    /// Whether the variable's value is only the likeliest.
    bool is_unclear(const std::string& variable) const;
};

/// The image's own start comes first. Others follow only if they give different variables. `variables` are patterns for
/// those that matter besides the loader's, CUDA's and Python's own.
std::vector<Start> find_starts(const Image& image, const FileTree& tree, const Environment& environment,
                               const Strings& variables, const Launchers& launchers);

}  // namespace imgcheck
