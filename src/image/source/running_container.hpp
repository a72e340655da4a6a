#pragma once

#include "layer/directory_reader.hpp"
#include "source/source.hpp"

namespace imgcheck {

struct RunningContainer {
    /// As the `config` member of an image's configuration, with what `run` overrode.
    Json settings;
    DirectoryFacts files;
};

/// Reads a container's files as its own processes see them, mounts included. Nothing is written to it or run in it.
RunningContainer read_running_container(const Target& target, const SourceOptions& options);

}  // namespace imgcheck
