#include "source/source.hpp"

#include <algorithm>
#include <filesystem>

#include "layer/limits.hpp"
#include "registry/repository.hpp"
#include "source/engine_image.hpp"
#include "source/local_files.hpp"
#include "source/manifest.hpp"
#include "support/interrupt.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

class RegistryBlobs : public BlobStore {
public:
    RegistryBlobs(const Reference& reference, const RegistryOptions& options) : repository_(reference, options) {}

    std::unique_ptr<Reader> open(const Descriptor& blob) override {
        return repository_.open_blob(blob.digest, blob.size);
    }
    std::string read_manifest(const Descriptor& manifest) override { return repository_.get_manifest(manifest.digest); }

private:
    Repository repository_;
};

void read_local_image(ImageSource& source, std::unique_ptr<LocalFiles> files, const std::string& platform) {
    const bool has_index = files->has_file("index.json");
    const bool has_docker_manifest = files->has_file("manifest.json");
    if (!has_index && !has_docker_manifest) fail("it is not an image: it has neither index.json nor manifest.json");
    LocalFiles& held = *files;
    source.blobs = std::move(files);
    // Docker writes both. Only its manifest.json has the nameless images, and only its index has every platform.
    const Transport transport = source.target.transport;
    const bool is_layout = transport == Transport::oci || transport == Transport::oci_archive;
    const Json index = has_index && (is_layout || !has_docker_manifest || !platform.empty())
                           ? held.read_document("index.json")
                           : Json();
    const bool uses_index =
        !has_docker_manifest ||
        (!index["manifests"].items().empty() &&
         (is_layout || !docker_manifest_offers(source, held.read_document("manifest.json"), platform)));
    if (uses_index) {
        read_layout_index(source, index, platform);
    } else {
        read_docker_manifest(source, held.read_document("manifest.json"), platform);
    }
}

ImageSource open_in_engine(const Target& target, const SourceOptions& options) {
    const Engine engine(target.engine);
    std::optional<StoredImage> image;
    std::string obstacle;
    try {
        image = engine.inspect(target.location);
        if (!options.keeps_blobs && !options.forces_save) return open_unsaved(target, engine, *image, options);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& reason) {
        obstacle = reason.what();
    }
    // Given a bare name, `docker save` would write every tag of it.
    const std::string id = image ? image->id : engine.image_id(target.location);
    if (options.notice && !obstacle.empty()) {
        options.notice(fmt::format("{} has to export the whole image, which is slow: {}", engine.name(), obstacle));
    }
    ImageSource source{.target = target};
    read_local_image(source, read_archive_stream(*engine.save(id), options), options.platform);
    if (options.cache && image) remember_saved(source, *image, *options.cache);
    return source;
}

ImageSource open_once(const Target& target, const SourceOptions& options) {
    if (target.transport == Transport::engine) return open_in_engine(target, options);
    ImageSource source{.target = target};
    if (target.transport == Transport::registry) {
        const Reference reference = Reference::parse(target.location);
        source.blobs = std::make_unique<RegistryBlobs>(reference, options.registry);
        const std::string manifest = source.blobs->read_manifest({.digest = reference.version()});
        read_manifest_tree(source, Json::parse(manifest, "the manifest"), options.platform);
    } else {
        read_local_image(source, open_local_files(target.location, options), options.platform);
    }
    return source;
}

}  // namespace

std::string BlobStore::read_manifest(const Descriptor& manifest) { return read_verified(manifest, "the manifest"); }

std::string BlobStore::read_verified(const Descriptor& blob, std::string_view subject) {
    std::string bytes = open(blob)->read_all(limits::metadata_size, subject);
    if (!blob.digest.empty() && sha256_digest(bytes) != blob.digest) {
        fail("{} does not match its digest {}", subject, blob.digest);
    }
    return bytes;
}

Json BlobStore::read_config(const Descriptor& blob) {
    return Json::parse(read_verified(blob, "the configuration"), "the configuration");
}

ImageSource open_source(const Target& target, const SourceOptions& options) {
    ImageSource source = open_once(target, options);
    const auto is_incomplete = [&](const Descriptor& layer) {
        const PassedLayer* passed = source.blobs->passed_layer(layer);
        return passed && !passed->pass.wanted.empty();
    };
    std::error_code absent;
    const bool can_repeat =
        target.transport == Transport::engine || std::filesystem::is_regular_file(target.location, absent);
    if (!can_repeat || std::ranges::none_of(source.layers, is_incomplete)) return source;
    // The rare file that needs a second look is worth a temporary copy of the stream.
    SourceOptions again = options;
    again.keeps_blobs = true;
    return open_once(target, again);
}

}  // namespace imgcheck
