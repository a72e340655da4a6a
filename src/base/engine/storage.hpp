#pragma once

#include "engine/engine.hpp"

// Where Docker's and Podman's overlay drivers keep an image. `inspect` gives the layers' directories, and the rest lies
// at fixed places beside them. Nothing here is ever written or mounted.
namespace imgcheck {

struct LayerPlace {
    /// The layer's own files.
    std::string directory;
    /// Its tar-split record, from which the engine's `save` rebuilds the tar.
    std::string record;
};

/// One for each layer, lowest first, on the engine's machine. Fails if the storage is of another kind.
std::vector<LayerPlace> locate_layers(const StoredImage& image);
/// Whether this process can read there.
bool is_within_reach(const LayerPlace& place);

/// Where Docker stores the configuration, or nothing if the storage is of another kind.
std::string docker_config_path(const StoredImage& image);

}  // namespace imgcheck
