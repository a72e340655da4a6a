#pragma once

#include "analysis/container.hpp"

// A runtime that runs as its caller starts another container than the image describes. The image is changed to match
// before it is judged, so the rules need not know. What the host brings, such as the caller's home, counts as empty.
namespace imgcheck {

struct CallerView {
    Image image;
    /// Of `image`, once that is complete.
    std::optional<Inventory> inventory;

    // What the image itself has, and so expects.
    FileTree own_tree;
    std::string own_directory;
    std::string own_home;

    std::string home;
    /// The directories that the host's hide.
    Strings hidden;
};

/// Whether the runtime changes more of this image than where the driver is. Within its container it already has.
bool needs_caller_view(const Image& image, const Host& host);

/// The variant as such a runtime starts it. Its variables stay the image's own, which are what a fix edits.
ImageVariant as_run_by_caller(const ImageVariant& variant, const RuntimeModel& runtime);

/// The variables that the command gets.
Environment starting_environment(const ImageVariant& variant, const Host& host);

}  // namespace imgcheck
