#pragma once

#include "engine/storage.hpp"
#include "layer/directory_reader.hpp"
#include "layer/unpacked_layer.hpp"
#include "source/source.hpp"

// Both ends of each job that a helper does. See engine/helper.hpp.
namespace imgcheck {

struct StorageReading {
    std::vector<UnpackedLayer> layers;
    /// The bytes of the file that was asked for.
    std::string config;
};

/// Has the engine mount these layers of its storage, and `config_path` unless that is empty, for a helper to read.
StorageReading read_storage_by_helper(const Engine& engine, const StoredImage& image,
                                      const std::vector<LayerPlace>& layers, const std::string& config_path,
                                      const SourceOptions& options);

/// The image's files as a container of it sees them, in one layer.
LayerFacts read_merged_by_helper(const Engine& engine, const StoredImage& image, const SourceOptions& options);

/// The files and mounts of a running container, read from a second one that shares its processes. `container` is what
/// `inspect` says of it.
DirectoryFacts read_container_by_helper(const Engine& engine, const Json& container, const Strings& wanted_paths,
                                        const SourceOptions& options);

/// Does a job inside the container. `keep_rules` makes the rules from a folder of the user's descriptions.
void serve_as_helper(const Strings& arguments, const std::function<KeepRules(const std::string& folder)>& keep_rules);

}  // namespace imgcheck
