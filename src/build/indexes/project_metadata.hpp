#pragma once

#include <functional>

#include "packages/requirement.hpp"
#include "support/json.hpp"
#include "tree/file_tree.hpp"

// A project states its name and its dependencies in one of several older ways. Each is put into the form of
// pyproject.toml's [project] table, which is all that other code reads.
namespace imgcheck {

struct ProjectFiles {
    const FileTree& tree;
    std::string directory;
    /// The whole text of a file, if that is known.
    std::function<std::optional<std::string>(const std::string& path)> read;

    std::optional<std::string> text_of(const std::string& name) const;
};

/// What setup.cfg and setup.py say of the files, and not of the metadata.
struct SetupLayout {
    /// The folder of the packages, if it is named.
    std::string root;
    bool compiles = false;
};

/// Fills in what `project` lacks. Its `dependencies` stay absent if only running the project's code would tell.
SetupLayout complete_project(Json& project, const Json& tool, const ProjectFiles& files);

/// Poetry's table of dependencies, without Python's own entry.
Requirements poetry_requirements(const Json& table, bool takes_optional = false);

}  // namespace imgcheck
