#pragma once

#include "source/platform.hpp"
#include "source/target.hpp"

// Which image of an archive, a layout or an index is meant. Where two could be, neither is taken.
namespace imgcheck {

/// One image for one platform.
struct Candidate {
    /// What a user would call it. The builds of one image for several platforms share this.
    std::string name;
    /// What selects it and no other: "@" and a digest or a position.
    std::string selector;
    /// The same for two copies of an image, however their layers are compressed.
    std::string identity;
    Platform platform;
    /// It is for a special runtime, so it counts only if there is no ordinary build.
    bool needs_features = false;
    /// An index may list images that were left out of an archive.
    bool is_here = true;
    /// Its entry in an index or a manifest.json, and its manifest if that has been read.
    Json entry;
    Json manifest;
};

/// How loosely `wanted` names an image that is stored as `stored`: 0 exactly, 1 less `:latest`, 2 less the registry.
/// Nothing if it names another.
std::optional<int> name_distance(const std::string& stored, const std::string& wanted);

/// The positions of the entries that `tag` names best, given each entry's names. `@N` names a position.
std::vector<std::size_t> entries_named(const std::vector<Strings>& names, const std::string& tag);

/// `platform` is as the user gave it, or empty.
const Candidate& choose_image(const std::vector<Candidate>& candidates, const Target& target,
                              const std::string& platform);

[[noreturn]] void refuse_windows();

}  // namespace imgcheck
