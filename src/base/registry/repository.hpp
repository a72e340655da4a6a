#pragma once

#include "registry/session.hpp"

namespace imgcheck {

/// Manifests and blobs of one repository in a registry.
class Repository {
public:
    /// For pulling.
    Repository(const Reference& reference, const RegistryOptions& options);
    /// For pushing. `mount_from` is a repository of the same registry that may hold some of the blobs, or empty.
    Repository(const Reference& reference, const RegistryOptions& options, std::string mount_from);

    /// `version` is a tag or a digest. A digest is verified.
    std::string get_manifest(const std::string& version);
    /// `size` is what the manifest says, or 0.
    std::unique_ptr<Reader> open_blob(const std::string& digest, std::uint64_t size);

    /// Does nothing if the registry has the blob or can mount it.
    void put_blob(const std::string& digest, std::uint64_t size, std::function<std::unique_ptr<Reader>()> open);
    void put_manifest(const std::string& version, const std::string& media_type, const std::string& bytes);

private:
    /// The answer if the blob was mounted or an upload has started.
    std::optional<HttpResponse> try_mount(const std::string& digest);

    RegistrySession session_;
    std::string mount_from_;
};

}  // namespace imgcheck
