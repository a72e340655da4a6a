#pragma once

#include "indexes/package_reader.hpp"
#include "support/json.hpp"

namespace imgcheck {

/// `git+URL@REVISION#subdirectory=FOLDER`, as pip takes it.
struct GitLocation {
    explicit GitLocation(std::string_view location);

    std::string url;
    /// Empty for the default branch.
    std::string revision;
    std::string folder;

    bool names_commit() const;
};

/// That form of a table with `git` in a pyproject.toml. Poetry and uv use the same keys.
std::string git_location_of(const Json& source);

/// "host/project", which is safe to show.
std::string repository_name(std::string_view url);

/// Fetches a revision with the user's own git, and checks nothing out. Gives up if that fails: the build may have a key
/// or a network that this machine lacks.
SourceFiles read_git_tree(const std::string& url, const std::string& revision, const KeepRules& keep);

}  // namespace imgcheck
