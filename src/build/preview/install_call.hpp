#pragma once

#include "indexes/wheel_resolver.hpp"
#include "support/lists.hpp"

namespace imgcheck {

/// One call of an installer of Python packages that a preview followed. It tells a repair where to write.
struct InstallCall {
    /// What says which packages it installs.
    enum class Source : std::uint8_t {
        command,  // its own words, and the requirements files that they name
        compiled_file,
        uv_project,
        poetry_project,
        conda_environment,
    };

    Source source = Source::command;
    /// The first line of its instruction.
    int line = 0;
    bool is_uv = false;
    Strings arguments;
    std::string python;
    WheelRequest request;
    /// The requirements files of the context that it reads, as paths on this machine, outermost first.
    Strings files;
    /// The projects that it fetches from an index.
    Strings fetched;
};

using InstallCalls = std::vector<InstallCall>;

/// Whether the project serves only to install others.
inline bool is_installing_tool(const std::string& project) {
    return is_one_of(project, {"pip", "setuptools", "wheel", "uv", "packaging"});
}

}  // namespace imgcheck
