#include "source/manifest.hpp"

#include "layer/limits.hpp"
#include "source/index_walk.hpp"
#include "source/local_files.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

void read_config(ImageSource& source, const Descriptor& blob, const std::string& platform) {
    source.config_text = source.blobs->read_verified(blob, "the configuration");
    source.config = Json::parse(source.config_text, "the configuration");
    const Platform built_for = Platform::of(source.config);
    if (built_for.system == "windows") refuse_windows();
    if (!source.config["rootfs"].is_object()) fail("it is not a container image: its configuration has no rootfs");
    if (!is_one_of(built_for.system, {"", "linux"})) {
        fail("this is an image for {}, and CUDA needs Linux", built_for.system);
    }
    if (!platform.empty() && !built_for.distance_to(Platform::parse(platform))) {
        fail("the image is for {}, not {}", built_for.text(), platform);
    }
    const Strings diff_ids = source.config["rootfs"]["diff_ids"].texts();
    if (source.layers.size() > limits::layers) fail("it is past the limit of {} layers", limits::layers);
    if (diff_ids.size() != source.layers.size()) {
        fail("the manifest has {} but the configuration has {}", counted(source.layers.size(), "layer"),
             diff_ids.size());
    }
    for (std::size_t i = 0; i < diff_ids.size(); ++i) source.layers[i].diff_id = diff_ids[i];
}

void read_image_manifest(ImageSource& source, Json manifest, const std::string& platform) {
    if (manifest["schemaVersion"].number() == 1) {
        fail("its manifest has the obsolete schema 1; push it again with a current tool");
    }
    if (!manifest["config"].is_object()) fail("it is not a container image: its manifest has no configuration");
    if (const std::string type = artifact_type(manifest); !type.empty()) {
        fail("it is not a container image, but an artifact of the type {}", shortened(type, 80));
    }
    for (const Json& layer : manifest["layers"].items()) source.layers.push_back(descriptor_of(layer));
    read_config(source, descriptor_of(manifest["config"]), platform);
    source.manifest = std::move(manifest);
}

void read_chosen(ImageSource& source, const IndexWalk& walk, const std::string& platform) {
    const Candidate& chosen = choose_image(walk.candidates(), source.target, platform);
    for (const Candidate& one : walk.candidates()) {
        if (one.name == chosen.name) add_unique(source.architectures, one.platform.architecture);
    }
    Json manifest = chosen.manifest;
    if (manifest.is_null()) {
        manifest = Json::parse(source.blobs->read_manifest(descriptor_of(chosen.entry)), "the manifest");
    }
    // The index has settled the variant, which configurations often leave out.
    const Platform asked = Platform::parse(platform);
    read_image_manifest(source, std::move(manifest), platform.empty() ? "" : asked.system + "/" + asked.architecture);
}

/// The fullest first.
Strings names_in_layout(const Json& entry) {
    Strings names;
    for (const char* key : {"io.containerd.image.name", "org.opencontainers.image.ref.name"}) {
        if (const std::string& name = entry["annotations"][key].text(); !name.empty()) add_unique(names, name);
    }
    return names;
}

Descriptor named_file(const std::string& file) { return {.digest = digest_in_name(file), .file = file}; }

std::vector<Candidate> docker_candidates(const ImageSource& source, const Json& entries) {
    if (entries.items().empty()) fail("it is not an image: its manifest.json lists none");
    std::vector<Strings> names;
    for (const Json& entry : entries.items()) names.push_back(entry["RepoTags"].texts());
    std::vector<Candidate> candidates;
    for (const std::size_t position : entries_named(names, source.target.tag)) {
        const Json& entry = entries.items()[position];
        const std::string selector = fmt::format("@{}", position);
        candidates.push_back({.name = names[position].empty() ? selector : names[position].front(),
                              .selector = selector,
                              .identity = entry["Config"].text(),
                              .platform = Platform::of(source.blobs->read_config(named_file(entry["Config"].text()))),
                              .entry = entry});
        if (candidates.size() > limits::layers) fail("it holds several images; add a colon and a name");
    }
    return candidates;
}

}  // namespace

void read_manifest_tree(ImageSource& source, Json manifest, const std::string& platform) {
    if (!manifest["manifests"].is_array()) {
        read_image_manifest(source, std::move(manifest), platform);
        return;
    }
    IndexWalk walk(*source.blobs, Platform::parse(platform));
    for (const Json& entry : manifest["manifests"].items()) walk.add(entry, "");
    read_chosen(source, walk, platform);
}

std::vector<std::size_t> layout_entries_named(const Json& index, const std::string& tag) {
    std::vector<Strings> names;
    std::vector<std::size_t> by_digest;
    for (const Json& entry : index["manifests"].items()) {
        if (entry["digest"].text() == trim(tag, "@")) by_digest.push_back(names.size());
        names.push_back(names_in_layout(entry));
    }
    return is_sha256_digest(trim(tag, "@")) ? by_digest : entries_named(names, tag);
}

void read_layout_index(ImageSource& source, const Json& index, const std::string& platform) {
    IndexWalk walk(*source.blobs, Platform::parse(platform));
    const std::string& tag = source.target.tag;
    const std::vector<std::size_t> positions = layout_entries_named(index, tag);
    // A digest may also be that of an image in a nested index.
    if (positions.empty() && !tag.empty()) walk.add(Json::Object{{"digest", trim(tag, "@")}}, tag);
    for (const std::size_t position : positions) {
        const Json& entry = index["manifests"].items()[position];
        const Strings names = names_in_layout(entry);
        // Nameless entries that state their platforms are builds of one image. Others are images of their own.
        const std::string unnamed = entry["platform"].is_null() ? fmt::format("@{}", position) : "";
        walk.add(entry, names.empty() ? unnamed : names.front());
    }
    read_chosen(source, walk, platform);
}

bool docker_manifest_offers(const ImageSource& source, const Json& entries, const std::string& platform) {
    const auto is_exact = [&](const Candidate& one) {
        return one.platform.distance_to(Platform::parse(platform)) == 0;
    };
    return std::ranges::any_of(docker_candidates(source, entries), is_exact);
}

void read_docker_manifest(ImageSource& source, const Json& entries, const std::string& platform) {
    const std::vector<Candidate> candidates = docker_candidates(source, entries);
    const Json& chosen = choose_image(candidates, source.target, platform).entry;
    for (const std::string& file : chosen["Layers"].texts()) source.layers.push_back(named_file(file));
    read_config(source, named_file(chosen["Config"].text()), platform);
    for (Descriptor& layer : source.layers) layer.size = source.blobs->local_size(layer).value_or(0);
}

}  // namespace imgcheck
