#pragma once

#include "deployment/yaml.hpp"
#include "source/image.hpp"

namespace imgcheck {

struct Mount {
    /// In the container.
    std::string target;
    /// The file or directory on this machine that it binds, if it names one.
    std::string source;
    /// It starts empty, as a tmpfs does.
    bool is_empty = false;
    /// In the manifest.
    Place place;
    /// Once it is applied: a directory of installed packages that it hides, and does not have itself.
    std::string hidden_packages;
    bool is_read_only = false;

    /// Reads PATH, `-v`'s SOURCE:PATH:OPTIONS and `--mount`'s type=bind,source=SOURCE,target=PATH. For anything else
    /// the target is empty.
    static Mount parse(std::string_view text);
};

/// Puts what is at hand into the image's tree, and lists the others as its `mounts`. Returns those that were put in.
std::vector<Mount> apply_mounts(std::vector<Mount> mounts, const KeepRules& keep, Image& image);

}  // namespace imgcheck
