#pragma once

#include "layer/layer_cache.hpp"
#include "layer/layer_reader.hpp"
#include "registry/reference.hpp"
#include "registry/transport.hpp"
#include "source/target.hpp"
#include "support/json.hpp"

namespace imgcheck {

struct Descriptor {
    /// Of the stored bytes. A Docker archive may not give it.
    std::string digest;
    std::uint64_t size = 0;
    std::string media_type;
    /// Of the tar stream, from the configuration.
    std::string diff_id;
    /// Its name in a layout or archive.
    std::string file;
    Json annotations;
};

/// A layer of a stream that had to be read as it went by.
struct PassedLayer {
    SharedFacts facts;
    LayerPass pass;
};

class BlobStore {
public:
    BlobStore() = default;
    BlobStore(const BlobStore&) = delete;
    BlobStore& operator=(const BlobStore&) = delete;
    virtual ~BlobStore() = default;

    virtual std::unique_ptr<Reader> open(const Descriptor& blob) = 0;
    /// A manifest or index.
    virtual std::string read_manifest(const Descriptor& manifest);
    /// The size of a blob on this machine, or nothing for one elsewhere. Fails if it is missing.
    virtual std::optional<std::uint64_t> local_size(const Descriptor&) { return std::nullopt; }
    virtual bool is_local() const { return false; }
    /// False if the blob is known to be missing.
    virtual bool may_have(const Descriptor&) { return true; }
    virtual const PassedLayer* passed_layer(const Descriptor&) { return nullptr; }

    /// A small blob, checked against its digest.
    std::string read_verified(const Descriptor& blob, std::string_view subject);
    Json read_config(const Descriptor& blob);
};

/// All that any kind of source supplies.
struct ImageSource {
    Target target;
    std::string config_text;
    Json config;
    /// Null for a Docker archive.
    Json manifest;
    /// Of all the builds that its index lists.
    Strings architectures;
    std::vector<Descriptor> layers;
    std::unique_ptr<BlobStore> blobs;
    /// In place of layers and blobs, where an engine showed only their sum.
    SharedFacts merged;
};

/// Told how many stored bytes are done, of how many (0 if that is unknown). It is called from several threads.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

struct SourceOptions {
    /// "os/architecture[/variant]", or empty for this machine's.
    std::string platform;
    RegistryOptions registry;
    const KeepRules* keep = &KeepRules::nothing();
    /// The user's own files that `keep` was made from, for a helper to make the same.
    Strings description_files;
    LayerCache* cache = nullptr;
    Progress progress;
    /// The layers will be copied after the scan, so a stream has to be saved to a temporary file.
    bool keeps_blobs = false;
    /// An engine's image is read through its `save`, even where there is a faster way.
    bool forces_save = false;
    /// Told why the work will be slow.
    std::function<void(const std::string& text)> notice;
};

/// Finds the manifest and configuration. Not for a directory tree, which has neither.
ImageSource open_source(const Target& target, const SourceOptions& options);

}  // namespace imgcheck
