#include "source/patched_image.hpp"

#include "source/gzip.hpp"
#include "source/tar_writer.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

constexpr const char* oci_layer_type = "application/vnd.oci.image.layer.v1.tar";

class VerifyingReader : public Reader {
public:
    VerifyingReader(std::unique_ptr<Reader> source, std::string digest)
        : source_(std::move(source)), digest_(std::move(digest)) {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = source_->read(buffer);
        hash_.update({buffer.data(), count});
        if (count == 0 && hash_.digest() != digest_) fail("the source's layer does not match its digest {}", digest_);
        return count;
    }

private:
    std::unique_ptr<Reader> source_;
    std::string digest_;
    Sha256 hash_;
};

class InflatingReader : public Reader {
public:
    explicit InflatingReader(std::unique_ptr<Reader> stored) : stored_(std::move(stored)), inflated_(*stored_) {}
    std::size_t read(std::span<char> buffer) override { return inflated_.content().read(buffer); }

private:
    std::unique_ptr<Reader> stored_;
    Decompressed inflated_;
};

/// No media type stands for xz or bzip2, so such a layer is written as a plain tar.
OutgoingBlob inflated_layer(BlobStore& blobs, const Descriptor& old) {
    OutgoingBlob layer{{.digest = old.diff_id, .media_type = oci_layer_type}, [&blobs, old] {
                           return std::make_unique<VerifyingReader>(std::make_unique<InflatingReader>(blobs.open(old)),
                                                                    old.diff_id);
                       }};
    copy_stream(*layer.open(), [&](std::string_view bytes) { layer.descriptor.size += bytes.size(); });
    return layer;
}

OutgoingBlob blob_of(const std::string& bytes, std::string media_type) {
    return {{sha256_digest(bytes), bytes.size(), std::move(media_type)},
            [bytes] { return std::make_unique<MemoryReader>(bytes); }};
}

OutgoingBlob reused_layer(BlobStore& blobs, const Descriptor& old) {
    Descriptor layer = old;
    Compression compression = has(old.media_type, "zstd") ? Compression::zstd : Compression::none;
    if (has(old.media_type, "gzip")) compression = Compression::gzip;
    if (blobs.local_size(old)) {
        std::string start(16, '\0');
        start.resize(blobs.open(old)->fill(start));
        compression = compression_of(start);
    }
    if (compression == Compression::xz || compression == Compression::bzip2) return inflated_layer(blobs, old);
    if (layer.digest.empty() && compression == Compression::none) layer.digest = layer.diff_id;
    if (layer.digest.empty()) {
        Sha256 hash;
        copy_stream(*blobs.open(old), [&](std::string_view bytes) { hash.update(bytes); });
        layer.digest = hash.digest();
    }
    layer.media_type = oci_layer_type;
    if (compression != Compression::none) layer.media_type += compression == Compression::gzip ? "+gzip" : "+zstd";
    return {layer, [&blobs, old, digest = layer.digest] {
                return std::make_unique<VerifyingReader>(blobs.open(old), digest);
            }};
}

void add_history(Json& config, const std::string& instruction, bool makes_layer) {
    // The source's own date keeps the result reproducible.
    Json step = Json::Object{{"created_by", instruction}, {"comment", "imgcheck fix"}};
    if (config["created"].is_string()) step.at("created") = config["created"];
    if (!makes_layer) step.at("empty_layer") = true;
    config.at("history").push(std::move(step));
}

void patch_variable(Json& config, const std::string& name, const std::optional<std::string>& value) {
    Strings pairs = config["config"]["Env"].texts();
    const auto is_named = [&](const std::string& pair) { return before(pair, "=") == name; };
    const auto position = std::ranges::find_if(pairs, is_named) - pairs.begin();
    std::erase_if(pairs, is_named);
    if (value) pairs.insert(pairs.begin() + position, name + "=" + *value);
    config.at("config").at("Env") = pairs;
    add_history(config, value ? fmt::format("ENV {}={}", name, *value) : "# unset " + name, false);
}

}  // namespace

Json descriptor_json(const Descriptor& descriptor) {
    Json json =
        Json::Object{{"mediaType", descriptor.media_type}, {"digest", descriptor.digest}, {"size", descriptor.size}};
    if (descriptor.annotations.is_object()) json.at("annotations") = descriptor.annotations;
    return json;
}

OutgoingBlob PatchedImage::manifest(bool docker_types) const {
    const auto described = [&](Descriptor descriptor, const char* docker_type) {
        if (docker_types) descriptor.media_type = docker_type;
        return descriptor_json(descriptor);
    };
    Json::Array described_layers;
    for (const OutgoingBlob& layer : layers) {
        const bool is_gzip = layer.descriptor.media_type.ends_with("gzip");
        described_layers.push_back(described(layer.descriptor, is_gzip
                                                                   ? "application/vnd.docker.image.rootfs.diff.tar.gzip"
                                                                   : "application/vnd.docker.image.rootfs.diff.tar"));
    }
    const char* type = docker_types ? "application/vnd.docker.distribution.manifest.v2+json"
                                    : "application/vnd.oci.image.manifest.v1+json";
    Json json = Json::Object{{"schemaVersion", 2},
                             {"mediaType", type},
                             {"config", described(config.descriptor, "application/vnd.docker.container.image.v1+json")},
                             {"layers", std::move(described_layers)}};
    if (annotations.is_object()) json.at("annotations") = annotations;
    return blob_of(json.compact(), type);
}

PatchedImage patch_image(ImageSource& source, const ImagePatch& patch) {
    PatchedImage image{.annotations = source.manifest["annotations"]};
    for (const Descriptor& layer : source.layers) image.layers.push_back(reused_layer(*source.blobs, layer));
    Json config = source.config;
    // History is optional, but once there is any, engines expect a line for each layer.
    auto described =
        std::ranges::count_if(config["history"].items(), [](const Json& step) { return !step["empty_layer"].flag(); });
    for (; described < std::ssize(source.layers); ++described) config.at("history").push(Json::Object());

    if (!patch.entries.empty()) {
        std::string tar;
        TarWriter writer([&](std::string_view bytes) { tar += bytes; });
        for (const LayerEntry& entry : patch.entries) writer.add(entry);
        writer.finish();
        image.layers.push_back(blob_of(gzip(tar), std::string(oci_layer_type) + "+gzip"));
        config.at("rootfs").at("diff_ids").push(sha256_digest(tar));
        add_history(config, patch.layer_instruction, true);
    }
    for (const auto& [name, value] : patch.variables) patch_variable(config, name, value);
    const bool is_changed = !patch.entries.empty() || !patch.variables.empty();
    image.config =
        blob_of(is_changed ? config.compact() : source.config_text, "application/vnd.oci.image.config.v1+json");
    return image;
}

}  // namespace imgcheck
