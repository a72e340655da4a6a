#pragma once

#include "engine/engine.hpp"

// A helper is a copy of this executable that an engine starts in a container, to read files that only the engine can
// reach. The container has no network, health check, log or GPU, runs none of its image's code, and is removed.
namespace imgcheck {

/// The first argument of a helper's command line. Its folder and the job's arguments follow.
constexpr std::string_view helper_flag = "--engine-helper";

struct HelperJob {
    Strings arguments;
    /// Files of this machine, which the helper finds in `HelperPlaces::copies`.
    Strings copies;
    /// Paths on the engine's machine, which the helper can read at `HelperPlaces::mount`.
    Strings mounts;
    /// Further flags for the engine's `create`.
    Strings flags;
    /// The helper reads the image's own files, so its volumes must show them.
    bool reads_image = false;
};

/// What the helper passed to `answer_as_helper`. Fails with the reason if the engine or the helper does.
Strings run_helper(const Engine& engine, const StoredImage& image, const HelperJob& job);

/// Where a confined helper finds things. The container's root is its working directory.
struct HelperPlaces {
    static constexpr const char* copies = "/copies";
    /// As the container names it.
    std::string folder;

    std::string mount(std::size_t index) const;
};

/// Makes `folder` this process's root and forgets its variables. Even a static C library loads modules from absolute
/// paths, such as those of iconv, and here they would be the image's.
HelperPlaces confine_helper(const std::string& folder);

void answer_as_helper(const Strings& parts);

}  // namespace imgcheck
