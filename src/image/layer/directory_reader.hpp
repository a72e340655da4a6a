#pragma once

#include "layer/file_bodies.hpp"
#include "support/environment.hpp"

namespace imgcheck {

struct DirectoryFacts {
    LayerFacts facts;
    /// Directories and files that could not be opened.
    Strings unreadable;
    /// By path, those of the files that were asked for whole that are there and small. They may hold secrets.
    std::map<std::string, std::string> whole_files;
};

/// Which mounted directories are read, besides those that a wanted path lies in.
enum class Mounts : std::uint8_t {
    none,   // in a build step they are caches and sources
    small,  // the others are likely data sets, and count as unreadable
    all,
};

struct WalkOptions {
    Strings wanted_paths;
    Mounts mounts = Mounts::none;
    /// Paths that get no entry.
    Strings left_out;
    /// As a pass over a layer does. Otherwise names and modes choose the files, and sources are read on demand.
    bool reads_every_file = false;
    /// Otherwise its `proc`, `sys` and `dev` are folders like any other.
    bool is_root = true;
    Strings whole_files;
};

/// The directories of PATH and LD_LIBRARY_PATH.
Strings searched_paths(const Environment& environment);

/// Reads a root directory as one layer, without following links. Of ELF files only headers and tables are read. /proc,
/// /sys and /dev are left out. `keep` must outlive the facts.
DirectoryFacts read_directory(const std::string& root, const WalkOptions& options, const KeepRules& keep);

}  // namespace imgcheck
