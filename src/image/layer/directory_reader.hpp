#pragma once

#include "layer/keep_rules.hpp"
#include "layer/layer_facts.hpp"
#include "support/environment.hpp"
#include "support/file.hpp"

namespace imgcheck {

struct DirectoryFacts {
    LayerFacts facts;
    /// Directories and files that could not be opened.
    Strings unreadable;
};

/// What is kept of one file, or null.
std::shared_ptr<const FileBody> read_body_of(const File& file, const LayerEntry& entry, const KeepRules& keep);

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
};

/// The directories of PATH and LD_LIBRARY_PATH.
Strings searched_paths(const Environment& environment);

/// Reads a root directory as one layer, without following links. Of ELF files only headers and tables are read. /proc,
/// /sys and /dev are left out. `keep` must outlive the facts.
DirectoryFacts read_directory(const std::string& root, const WalkOptions& options, const KeepRules& keep);

}  // namespace imgcheck
