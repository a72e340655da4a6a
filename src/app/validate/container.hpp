#pragma once

#include "deployment/deployment.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

struct ContainerOptions {
    /// Empty for the target's own, or the first that answers.
    std::string engine;
    bool through_entrypoint = false;
    bool requires_gpu = false;
    /// Passed to the engine's `create`.
    Strings engine_arguments;
    /// Passed to `imgcheck validate` inside.
    Strings arguments;
    /// A policy file to copy in, or nothing.
    std::string config;
    /// The user's descriptions of frameworks, which go with it.
    Strings descriptions;
    SourceOptions source;
    StageProgress progress;
    /// How a manifest starts it, or null.
    const DeployedContainer* deployed = nullptr;
    bool is_read_only = false;
};

/// Starts the image with a copy of this executable in it, and returns the result of `imgcheck validate` there. The
/// container is removed whatever happens.
Validation validate_in_container(const Target& target, const ContainerOptions& options);

}  // namespace imgcheck
