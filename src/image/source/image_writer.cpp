#include "source/image_writer.hpp"

#include <sys/file.h>

#include <filesystem>
#include <set>

#include "engine/engine.hpp"
#include "layer/limits.hpp"
#include "registry/repository.hpp"
#include "source/local_files.hpp"
#include "source/manifest.hpp"
#include "source/tar_writer.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

constexpr const char* layout_marker = R"({"imageLayoutVersion":"1.0.0"})";
constexpr const char* name_annotation = "org.opencontainers.image.ref.name";

std::string blob_path(const OutgoingBlob& blob) { return "blobs/" + replace_all(blob.descriptor.digest, ":", "/"); }

std::vector<OutgoingBlob> distinct_blobs(const PatchedImage& image, const OutgoingBlob& manifest) {
    std::vector<OutgoingBlob> blobs = image.layers;
    blobs.insert(blobs.end(), {image.config, manifest});
    std::set<std::string> seen;
    std::erase_if(blobs, [&](const OutgoingBlob& blob) { return !seen.insert(blob.descriptor.digest).second; });
    return blobs;
}

/// As with skopeo, an image that had the tag stays, without it.
std::string index_with(Json index, Descriptor manifest, const std::string& tag) {
    Json::Array entries;
    for (Json entry : index["manifests"].items()) {
        Json::Object notes = entry["annotations"].members();
        const bool has_same_tag = entry["annotations"][name_annotation].text() == tag;
        if (has_same_tag && std::erase_if(notes, [](const auto& note) { return note.first == name_annotation; }) > 0) {
            entry.at("annotations") = notes;
        }
        const bool is_repeated = has_same_tag && notes.empty() && entry["digest"].text() == manifest.digest;
        if (!is_repeated) entries.push_back(std::move(entry));
    }
    if (!tag.empty()) manifest.annotations.at(name_annotation) = tag;
    entries.push_back(descriptor_json(manifest));
    index.at("schemaVersion") = 2;
    index.at("manifests") = std::move(entries);
    return index.compact();
}

/// Null if there is none yet. One that cannot be read must not be replaced.
Json index_of_layout(const std::string& directory) {
    const std::string path = join_path(directory, "index.json");
    if (!path_exists(path)) return {};
    Json index = Json::parse(read_file(path), path);
    if (!index.is_object() || !(index["manifests"].is_array() || index["manifests"].is_null())) {
        fail("{} is not an index of images", path);
    }
    return index;
}

void write_layout(const PatchedImage& image, const Target& destination) {
    const auto inside = [&](std::string_view name) { return join_path(destination.location, name); };
    make_directories(inside("blobs/sha256"));
    if (!path_exists(inside("oci-layout"))) write_file(inside("oci-layout"), layout_marker);
    const OutgoingBlob manifest = image.manifest(false);
    for (const OutgoingBlob& blob : distinct_blobs(image, manifest)) {
        const std::string path = inside(blob_path(blob));
        if (path_exists(path) && File::open(path).size() == blob.descriptor.size) continue;
        AtomicFile file(path);
        copy_stream(*blob.open(), [&](std::string_view bytes) { file.write(bytes); });
        file.commit();
    }
    const File lock = File::open(destination.location);  // another run may be adding a tag of its own
    flock(lock.descriptor(), LOCK_EX);
    write_file(inside("index.json"),
               index_with(index_of_layout(destination.location), manifest.descriptor, destination.tag));
}

/// An OCI layout in a tar file, which with a manifest.json is a Docker archive as well.
void write_archive(const PatchedImage& image, const std::string& path, const std::string& tag, bool for_docker) {
    AtomicFile file(path);
    TarWriter tar([&](std::string_view bytes) {
        throw_if_interrupted();
        file.write(bytes);
    });
    const OutgoingBlob manifest = image.manifest(false);
    for (const char* directory : {"blobs", "blobs/sha256"}) tar.add({.path = directory, .kind = EntryKind::directory});
    for (const OutgoingBlob& blob : distinct_blobs(image, manifest)) {
        tar.add({.path = blob_path(blob), .access = {0644}, .size = blob.descriptor.size}, blob.open().get());
    }
    if (for_docker) {
        Strings layers;
        for (const OutgoingBlob& layer : image.layers) layers.push_back(blob_path(layer));
        const Strings names = tag.empty() ? Strings() : Strings{Reference::parse(tag).text()};
        const Json entry = Json::Object{{"Config", blob_path(image.config)}, {"RepoTags", names}, {"Layers", layers}};
        tar.add_file("manifest.json", Json(Json::Array{entry}).compact());
    } else {
        tar.add_file("oci-layout", layout_marker);
        tar.add_file("index.json", index_with({}, manifest.descriptor, tag));
    }
    tar.finish();
    file.commit();
}

void load_into_engine(const PatchedImage& image, const Target& destination) {
    const InterruptGuard guard;
    const Engine engine(destination.engine);
    const TemporaryDirectory folder;
    const std::string archive = join_path(folder.path(), "image.tar");
    write_archive(image, archive, destination.location, true);
    engine.load(archive);
}

void push_image(const PatchedImage& image, const ImageSource& source, const Target& destination,
                const RegistryOptions& options) {
    const Reference reference = Reference::parse(destination.location);
    const Reference origin =
        source.target.transport == Transport::registry ? Reference::parse(source.target.location) : Reference();
    Repository repository(reference, options, origin.host == reference.host ? origin.repository : "");
    for (const OutgoingBlob& layer : image.layers) {
        repository.put_blob(layer.descriptor.digest, layer.descriptor.size, layer.open);
    }
    repository.put_blob(image.config.descriptor.digest, image.config.descriptor.size, image.config.open);
    // Podman ignores HEALTHCHECK and SHELL in an image with OCI's types, so Docker's are kept.
    const OutgoingBlob manifest = image.manifest(has(source.manifest["mediaType"].text(), "docker"));
    repository.put_manifest(reference.version(), manifest.descriptor.media_type,
                            manifest.open()->read_all(limits::metadata_size, "the manifest"));
}

bool replaces_source(const Target& source, const Target& destination) {
    if (destination.transport == Transport::engine || destination.transport == Transport::registry) {
        const std::string name = Reference::parse(destination.location).text();
        return source.transport == destination.transport && source.engine == destination.engine &&
               Reference::parse(source.location).text() == name;
    }
    if (canonical_path(source.location) != canonical_path(destination.location)) return false;
    if (destination.transport != Transport::oci || source.tag.empty()) return true;
    // The source may have been named loosely, or by its digest or position.
    const Json index = index_of_layout(destination.location);
    const Json::Array& entries = index["manifests"].items();
    return !destination.tag.empty() && std::ranges::any_of(layout_entries_named(index, source.tag), [&](std::size_t i) {
        return entries[i]["annotations"][name_annotation].text() == destination.tag;
    });
}

/// An archive is written whole, so the images of one that is there would be lost.
std::size_t images_in_archive(const std::string& path) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path, absent)) return 0;
    try {
        const std::unique_ptr<LocalFiles> files = open_local_files(path, {});
        if (files->has_file("manifest.json")) return files->read_document("manifest.json").items().size();
        return files->read_document("index.json")["manifests"].items().size();
    } catch (const Error&) {
        return 0;
    }
}

}  // namespace

void check_destination(const Target& source, const Target& destination) {
    if (source.transport == Transport::apptainer) {
        fail("--output cannot change {}: mend the image that it was built from, or its %environment", source.text);
    }
    if (source.is_directory_tree()) {
        fail("--output needs an image, and {} is a directory tree; use -f or --shell", source.text);
    }
    if (replaces_source(source, destination)) {
        fail("{} is the source, which is never changed; choose another name", destination.text);
    }
    const std::string& path = destination.location;
    std::error_code ignored;
    if (destination.transport == Transport::oci && path_exists(path) && !path_exists(join_path(path, "oci-layout")) &&
        !path_exists(join_path(path, "blobs")) && !(is_directory(path) && std::filesystem::is_empty(path, ignored))) {
        fail("{} exists and is not an OCI layout", path);
    }
    if (destination.transport == Transport::oci) index_of_layout(path);
    if (destination.tag.starts_with('@') || is_sha256_digest(destination.tag)) {
        fail("{} selects an image that exists; give the new one a tag", destination.text);
    }
    const bool is_archive =
        destination.transport == Transport::oci_archive || destination.transport == Transport::docker_archive;
    if (const std::size_t images = is_archive ? images_in_archive(path) : 0; images > 1) {
        fail("{} holds {} images, which would be lost; choose another file, or a layout with oci:", path, images);
    }
}

void write_image(ImageSource& source, const ImagePatch& patch, const Target& destination,
                 const RegistryOptions& registry) {
    const PatchedImage image = patch_image(source, patch);
    switch (destination.transport) {
    case Transport::oci: write_layout(image, destination); break;
    case Transport::engine: load_into_engine(image, destination); break;
    case Transport::registry: push_image(image, source, destination, registry); break;
    default:
        write_archive(image, destination.location, destination.tag, destination.transport == Transport::docker_archive);
    }
}

}  // namespace imgcheck
