#pragma once

#include "cuda/host.hpp"

// The forward-compatibility driver: a user-mode driver in the image, for hosts whose kernel driver is older.
namespace imgcheck {

struct CompatDriver {
    explicit CompatDriver(const Lookup& file);

    /// Unknown if the file's name does not have it.
    Version version;
    /// The kernel drivers that it works with, by its own note. Empty for a release that has no note.
    std::vector<std::uint16_t> branches;

    bool excludes(const Version& driver) const;
    /// "535, 570 and 580".
    std::string branch_listing() const;
};

/// The one that NVIDIA's runtime would consider turning on. In the files of Apptainer's containers there is none.
std::optional<CompatDriver> offered_compat_driver(const FileTree& tree);

/// Whether the runtime has put this directory into ld.so.conf.d, as it does in a container that it started.
bool is_turned_on_by_runtime(const FileTree& tree, const std::string& directory);

}  // namespace imgcheck
