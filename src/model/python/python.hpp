#pragma once

#include "support/environment.hpp"
#include "support/version.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {

/// A Python interpreter, and where it looks for packages.
struct Python {
    /// As it is started, which for a virtual environment is a link.
    std::string executable;
    std::string prefix;
    /// The installation behind a virtual environment, which holds the headers.
    std::string base_prefix;
    Version version;
    /// The directories of sys.path that can hold packages, with links followed.
    Strings search_path;
    /// Those of them that the `site` module adds, and those of these that belong to the user.
    Strings site_path;
    Strings user_site_path;
    /// Where installers put packages for it, whether or not those directories exist.
    Strings install_path;
    /// With lib-dynload. Empty if it is not there.
    Strings standard_library;
    bool is_conda = false;
    /// It was built without the global lock. Nothing if its files do not show that.
    std::optional<bool> is_free_threaded;
    /// A virtual environment made by uv, which has no pip.
    bool is_uv = false;

    /// The first path in `search_path` at which the pattern matches, or nothing.
    std::string find(const FileTree& tree, std::string_view pattern) const;
    /// All of them.
    Strings find_all(const FileTree& tree, std::string_view pattern) const;
    /// The compiled modules in a directory that this interpreter would import, for a pattern of module names.
    Strings modules(const FileTree& tree, const std::string& pattern) const;
    /// Whether it would import the file of this name.
    bool imports(std::string_view file_name) const;
};

/// Nothing if `executable` does not lead to an ELF file.
std::optional<Python> describe_python(const FileTree& tree, const std::string& executable,
                                      const Environment& environment);

/// The value of `name = "value"`, `name: type = 'value'`, `('name', 'value')` or `#define name "value"` in kept text.
std::string assigned_value(std::string_view text, std::string_view name);

}  // namespace imgcheck
