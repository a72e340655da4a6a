#include "registry/repository.hpp"

#include "registry/parallel_download.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t largest_manifest = 4 << 20;

std::string scope_for(const std::string& repository, std::string_view actions) {
    return repository.empty() ? "" : fmt::format("repository:{}:{}", repository, actions);
}

}  // namespace

Repository::Repository(const Reference& reference, const RegistryOptions& options)
    : session_(reference, options, scope_for(reference.repository, "pull")) {}

Repository::Repository(const Reference& reference, const RegistryOptions& options, std::string mount_from)
    : session_(reference, options, scope_for(reference.repository, "pull,push"), scope_for(mount_from, "pull")),
      mount_from_(std::move(mount_from)) {}

std::string Repository::get_manifest(const std::string& version) {
    const Headers headers{{"Accept",
                           "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
                           "application/vnd.docker.distribution.manifest.list.v2+json, "
                           "application/vnd.docker.distribution.manifest.v2+json"}};
    for (Patience patience = session_.new_patience();;) {
        HttpResponse response =
            session_.send({.url = session_.url("manifests/" + version), .headers = headers}, patience);
        session_.require(response, {200}, "get the manifest " + version);
        try {
            std::string bytes = response.body->read_all(largest_manifest, "the manifest");
            if (is_sha256_digest(version) && sha256_digest(bytes) != version) {
                fail("the registry's manifest does not match its digest {}", version);
            }
            return bytes;
        } catch (const NetworkError&) {
            if (!patience.pause_to_retry()) throw;
        }
    }
}

std::unique_ptr<Reader> Repository::open_blob(const std::string& digest, std::uint64_t size) {
    return download_blob(session_, digest, size);
}

std::optional<HttpResponse> Repository::try_mount(const std::string& digest) {
    if (mount_from_.empty()) return std::nullopt;
    const Url url = session_.url("blobs/uploads/").with_parameter("mount", digest).with_parameter("from", mount_from_);
    try {
        Patience patience = session_.new_patience();
        HttpResponse response = session_.send({.method = "POST", .url = url}, patience);
        session_.require(response, {201, 202}, "mount the blob");
        response.body.reset();
        return response;
    } catch (const NetworkError&) {
        throw;
    } catch (const Error&) {
        // The registry or its token server refuses mounts. If it refuses uploads too, that is the error to show.
        mount_from_.clear();
        return std::nullopt;
    }
}

void Repository::put_blob(const std::string& digest, std::uint64_t size,
                          std::function<std::unique_ptr<Reader>()> open) {
    Patience patience = session_.new_patience();
    if (session_.send({.method = "HEAD", .url = session_.url("blobs/" + digest)}, patience).status == 200) return;
    patience = session_.new_patience();
    std::optional<HttpResponse> started = try_mount(digest);
    if (!started) started = session_.send({.method = "POST", .url = session_.url("blobs/uploads/")}, patience);
    session_.require(*started, {201, 202}, "start an upload");
    if (started->status == 201) return;
    const Url place = started->url.follow(started->header("location"));
    started.reset();

    patience = session_.new_patience();
    HttpResponse uploaded = session_.send({.method = "PUT",
                                           .url = place.with_parameter("digest", digest),
                                           .headers = {{"Content-Type", "application/octet-stream"}},
                                           .open_body = std::move(open),
                                           .body_size = size},
                                          patience);
    session_.require(uploaded, {200, 201, 204}, "upload the blob " + digest);
}

void Repository::put_manifest(const std::string& version, const std::string& media_type, const std::string& bytes) {
    HttpRequest request{
        .method = "PUT", .url = session_.url("manifests/" + version), .headers = {{"Content-Type", media_type}}};
    request.set_body(bytes);
    Patience patience = session_.new_patience();
    HttpResponse response = session_.send(request, patience);
    session_.require(response, {200, 201}, "upload the manifest");
}

}  // namespace imgcheck
