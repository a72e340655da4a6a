#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// What an image is to hold and run on. docs/reference/recipes.md describes the keys.
struct Recipe {
    /// Empty for those that the requirements name.
    Strings frameworks;
    std::string release;
    std::string cuda;
    /// "pip", "uv" or "conda".
    std::string installer;
    Strings gpus;
    std::string driver;
    std::string runtime;
    bool profiling = false;
    /// On unless it is turned off, since torch.compile is so widely used.
    bool jit = true;
    /// A requirements.txt, pyproject.toml, lock file or environment.yml, in the build context like the other paths.
    std::string requirements;
    /// A directory to copy in; for native code, the .cu file.
    std::string source;
    Strings command;
    std::string base;
    std::string index_url;
    std::string wheels;
    std::string python;
    std::string platform;
    /// The content of `requirements` and of the files that it includes with -r, once it has been read.
    std::string requirements_text;
    /// That of the files that they include with -c.
    std::string constraints_text;
    /// Those files, and the folders that they name with --find-links, as paths in the build context.
    Strings included_paths;

    static Recipe parse(std::string_view toml, const std::string& file);
    /// Fails if a file that the install step needs is unreadable, or not in the context.
    void read_requirements(const std::string& context);
    /// Fails on a value that cannot be written into a Dockerfile as text.
    void check() const;
    bool uses_conda() const;
    bool uses_uv() const;
    /// `requirements` is a pyproject.toml.
    bool has_project() const;
    /// It is a uv.lock or pylock.toml, to which nothing can be added.
    bool has_lock() const;
};

/// The file that best says what the project in this directory needs, or nothing.
std::string requirements_in_directory(const std::string& directory);

}  // namespace imgcheck
