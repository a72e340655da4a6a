#pragma once

#include "source/source.hpp"

// Each `read_` function finds the image that the source's target and `platform` mean, and fills in its configuration
// and layers.
namespace imgcheck {

/// From a registry's manifest or index.
void read_manifest_tree(ImageSource& source, Json manifest, const std::string& platform);

/// From a layout's index.json.
void read_layout_index(ImageSource& source, const Json& index, const std::string& platform);

/// The positions of the entries of a layout's index.json that `tag` names, which may be `@N` or `@DIGEST`.
std::vector<std::size_t> layout_entries_named(const Json& index, const std::string& tag);

/// From a Docker archive's manifest.json.
void read_docker_manifest(ImageSource& source, const Json& entries, const std::string& platform);

/// Whether a manifest.json lists an image for exactly this platform under the target's name.
bool docker_manifest_offers(const ImageSource& source, const Json& entries, const std::string& platform);

}  // namespace imgcheck
