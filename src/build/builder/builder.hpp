#pragma once

#include "preview/preview.hpp"

namespace imgcheck {

struct BuildRequest {
    std::string context;
    /// The text to build, and in `scan.dockerfile` the file that it came from.
    std::string source;
    Strings tags;
    std::string engine;
    /// Passed to the engine's `build`.
    Strings engine_arguments;
    bool fixes = false;
    bool allows_unsafe = false;
    /// With these, a repair may change packages too.
    std::optional<PreviewOptions> packages;
    /// Validates the built image in a container. Empty if that is not wanted.
    std::function<Validation(const Target&)> validate;
    bool requires_gpu = false;
    std::string fail_on;
    /// An unproven image is not tagged.
    bool is_strict = false;
    ScanOptions scan;
    std::function<void(std::string_view)> log;
};

struct BuildResult {
    /// Of the last image that was built, with its validation if that was run.
    Report report;
    /// The Dockerfile of that image.
    std::string source;
    bool is_tagged = false;
};

/// Builds, checks and if asked repairs, under a temporary name. The tags are applied only to an image that passes.
BuildResult build_image(const BuildRequest& request);

}  // namespace imgcheck
