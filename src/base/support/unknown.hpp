#pragma once

#include <climits>

#include "support/text.hpp"

// "It is not there" and "I could not see" are different things. Any step that cannot see something says so with an
// `Unknown`, and each violation says with its `Evidence` where it looked. Only rules/weigh.cpp compares the two.
//
//     #!/bin/sh                    Unknown{adds, paths = {"/opt/plugins"}, step 1}
//     tar xf p.tar -C /opt/plugins
//     exec python /app/main.py     Evidence{absent = {"/app/yaml.py", "…/site-packages/yaml", …}, step 2}
//
// These do not meet, so the missing module stays an error. With PYTHONPATH=/opt/plugins they would.
namespace imgcheck {

/// When something happens: in a layer of the build, or else at a step of the start and within that step's process.
struct Moment {
    int layer = INT_MAX;
    /// 0 is the engine's own work, before the command.
    int step = 0;
    std::size_t tick = 0;

    auto operator<=>(const Moment&) const = default;
};

/// A mount, an installer in a script, a RUN step with no model, an unread file, a limit.
struct Unknown {
    enum class Effect : std::uint8_t {
        none,     // it is listed, and undoes nothing
        adds,     // it may supply what is absent
        changes,  // it may also replace or remove what was there by then
    };

    /// As a skipped check, such as "what /entry.sh installs". Empty for one that is not worth listing.
    std::string what;
    Effect effect = Effect::none;
    /// Where it may write, with all beneath; "/" is anywhere. A name may be a pattern, and have the shell's marks.
    Strings paths;
    /// Patterns for the variables that it may set, and the names of those among them that it may not.
    Strings variables;
    Strings spared_variables;
    /// If there are any, the variables are lists that can gain or lose only these directories.
    Strings directories;
    /// Patterns for the Python modules that it may supply, wherever they are looked for.
    Strings modules;
    /// Patterns for the libraries that it cannot supply, wherever it writes.
    Strings spared_libraries;
    /// It has no other effect than to give the files at its paths another mode or owner.
    bool changes_modes = false;

    Moment moment;
    /// Of the Dockerfile, for a step of the build.
    int line = 0;
    /// It ends with its process, as a change of `sys.path` does.
    bool is_within_process = false;
    /// It is listed only if it lowers an error: every script writes some file.
    bool is_routine = false;
    /// The way to the application is lost in it, so the image is unproven even with no finding.
    bool hides_application = false;

    /// Completes "this is an error unless …".
    std::string unless;
    /// What the user can do to find out.
    std::string settled_by;

    bool operator==(const Unknown&) const = default;
};

using Unknowns = std::vector<Unknown>;

/// Where a violation looked, and what it relied on.
struct Evidence {
    /// Any of these files would undo it.
    Strings absent;
    /// So might a change to one of these.
    Strings read;
    /// Or another value of one of these.
    Strings variables;
    /// Or another mode or owner of one of these files.
    Strings guarded;
    /// Variables and files that say where to look, for something that is nowhere in the image. They help only together
    /// with an unknown that brings it.
    Strings searches;
    /// What was looked for, relative to the directories of those variables.
    Strings names;
    /// The Python module that is absent.
    std::string module;
    /// A place that seems to be left for a mount. It counts as one unless all the mounts are known.
    std::string mount_point;
    /// It rests on what the user said of the host, and on nothing in the image.
    bool is_of_host = false;
    Moment moment;

    bool empty() const { return !is_of_host && absent.empty() && read.empty() && variables.empty(); }
};

/// Stands among variables for Python's own list of directories.
constexpr const char* module_search_path = "sys.path";
/// Likewise for the architecture of the image that a host gets.
constexpr const char* image_architecture = "image.architecture";

}  // namespace imgcheck
