#include "source/index_walk.hpp"

#include <algorithm>

#include "layer/limits.hpp"
#include "support/prose.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

constexpr int deepest_index = 8;
constexpr std::size_t most_manifests = 4096;

bool is_image_config_type(const std::string& type) {
    return type.empty() ||
           matches_any({"*.oci.image.config.*", "*.docker.container.image.*", "application/octet-stream"}, type);
}

bool may_be_image(const Json& entry) {
    const std::string& type = entry["mediaType"].text();
    return (type.empty() ||
            matches_any({"*.oci.image.index.*", "*.oci.image.manifest.*", "*.distribution.manifest.*"}, type)) &&
           is_image_config_type(entry["artifactType"].text()) && entry["platform"]["os"].text() != "unknown" &&
           entry["annotations"]["vnd.docker.reference.type"].is_null();
}

}  // namespace

Descriptor descriptor_of(const Json& entry) {
    const std::string& digest = entry["digest"].text();
    if (!is_sha256_digest(digest)) {
        fail("the manifest has the digest `{}`, which is not SHA-256", shortened(digest, 80));
    }
    return {.digest = digest,
            .size = static_cast<std::uint64_t>(std::max<std::int64_t>(entry["size"].number(), 0)),
            .media_type = entry["mediaType"].text(),
            .file = "blobs/" + replace_all(digest, ":", "/"),
            .annotations = entry["annotations"]};
}

std::string artifact_type(const Json& manifest) {
    const std::string& declared = manifest["artifactType"].text();
    const std::string& config_type = manifest["config"]["mediaType"].text();
    if (!is_image_config_type(config_type)) return declared.empty() ? config_type : declared;
    // cosign and BuildKit give their documents an image's configuration, so only the layers tell.
    const auto is_filesystem = [](const Json& layer) {
        const std::string& type = layer["mediaType"].text();
        return type.empty() || matches_any({"*tar*", "*.layer.*", "*.rootfs.*", "application/octet-stream"}, type);
    };
    const Json::Array& layers = manifest["layers"].items();
    return layers.empty() || std::ranges::any_of(layers, is_filesystem) ? "" : layers.front()["mediaType"].text();
}

Json IndexWalk::read_document(const Json& entry) {
    const std::string text = blobs_.read_manifest(descriptor_of(entry));
    bytes_ += text.size();
    if (++documents_ > most_manifests || bytes_ > 4 * limits::metadata_size) {
        fail("its indexes are past the limit of {} manifests or {}", most_manifests,
             human_size(4 * limits::metadata_size));
    }
    return Json::parse(text, "the manifest");
}

void IndexWalk::add(const Json& entry, const std::string& name, int depth) {
    if (!may_be_image(entry)) return;
    const std::string& digest = entry["digest"].text();
    Candidate candidate{.name = name,
                        .selector = "@" + digest,
                        .identity = digest,
                        .platform = Platform::of(entry["platform"]),
                        .needs_features = !entry["platform"]["os.features"].items().empty(),
                        .is_here = !is_sha256_digest(digest) || blobs_.may_have(descriptor_of(entry)),
                        .entry = entry};
    // A registry counts each manifest that is fetched as a pull.
    const bool is_for_others = !candidate.platform.distance_to(wanted_) &&
                               !(is_sha256_digest(digest) && candidate.is_here && blobs_.is_local());
    if (!candidate.is_here || is_for_others) {
        candidates_.push_back(std::move(candidate));
        return;
    }
    candidate.manifest = read_document(entry);
    if (!candidate.manifest["manifests"].is_array()) {
        if (artifact_type(candidate.manifest).empty()) add_image(std::move(candidate));
        return;
    }
    if (depth == deepest_index) fail("its indexes nest more than {} deep", deepest_index);
    for (Json member : candidate.manifest["manifests"].items()) {
        if (member["platform"].is_null()) member.at("platform") = entry["platform"];
        add(member, name, depth + 1);
    }
}

void IndexWalk::add_image(Candidate candidate) {
    const Json& manifest = candidate.manifest;
    if (manifest["config"].is_object()) {
        const Descriptor config = descriptor_of(manifest["config"]);
        const Json::Array& layers = manifest["layers"].items();
        const auto is_held = [&](const Json& layer) { return blobs_.may_have(descriptor_of(layer)); };
        const bool has_config = blobs_.may_have(config);
        candidate.identity = config.digest;
        candidate.is_here = has_config && (layers.empty() || std::ranges::any_of(layers, is_held));
        if (!candidate.platform.is_known() && has_config) {
            candidate.platform = Platform::of(blobs_.read_config(config));
        }
    }
    if (candidate.platform.system != "unknown") candidates_.push_back(std::move(candidate));
}

}  // namespace imgcheck
