#include "registry/repository.hpp"

#include "support/sha256.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t largest_manifest = 4 << 20;

class BlobDownload : public Reader {
public:
    BlobDownload(RegistrySession& session, std::string digest) : session_(session), digest_(std::move(digest)) {}

    std::size_t read(std::span<char> buffer) override {
        for (int attempt = 1;; ++attempt) {
            if (!body_) request_rest();
            try {
                while (unwanted_ > 0) discard(buffer);
                const std::size_t count = body_->read(buffer);
                offset_ += count;
                return count;
            } catch (const NetworkError&) {
                if (attempt == RegistrySession::most_attempts) throw;
                body_.reset();
                RegistrySession::pause_before_attempt(attempt);
            }
        }
    }

private:
    void request_rest() {
        HttpRequest request{.url = session_.url("blobs/" + digest_)};
        if (offset_ > 0) request.headers["Range"] = fmt::format("bytes={}-", offset_);
        HttpResponse response = session_.send(request);
        session_.require(response, {200, 206}, "download the blob");
        // A server may ignore the range and start again.
        unwanted_ = response.header("content-range").empty() ? offset_ : 0;
        body_ = std::move(response.body);
    }

    void discard(std::span<char> buffer) {
        const std::size_t count = body_->read(buffer.first(std::min<std::uint64_t>(buffer.size(), unwanted_)));
        if (count == 0) throw NetworkError("the blob got shorter between two downloads");
        unwanted_ -= count;
    }

    RegistrySession& session_;
    std::string digest_;
    std::unique_ptr<Reader> body_;
    std::uint64_t offset_ = 0;
    std::uint64_t unwanted_ = 0;
};

Strings push_scopes(const std::string& repository, const std::string& mount_from) {
    Strings scopes{fmt::format("repository:{}:pull,push", repository)};
    if (!mount_from.empty()) scopes.push_back(fmt::format("repository:{}:pull", mount_from));
    return scopes;
}

}  // namespace

Repository::Repository(const Reference& reference, const RegistryOptions& options)
    : session_(reference, {fmt::format("repository:{}:pull", reference.repository)}, options) {}

Repository::Repository(const Reference& reference, const RegistryOptions& options, std::string mount_from)
    : session_(reference, push_scopes(reference.repository, mount_from), options), mount_from_(std::move(mount_from)) {}

std::string Repository::get_manifest(const std::string& version) {
    const Headers headers{{"Accept",
                           "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
                           "application/vnd.docker.distribution.manifest.list.v2+json, "
                           "application/vnd.docker.distribution.manifest.v2+json"}};
    for (int attempt = 1;; ++attempt) {
        HttpResponse response = session_.send({.url = session_.url("manifests/" + version), .headers = headers});
        session_.require(response, {200}, "get the manifest " + version);
        try {
            std::string bytes = response.body->read_all(largest_manifest, "the manifest");
            if (is_sha256_digest(version) && sha256_digest(bytes) != version) {
                fail("the registry's manifest does not match its digest {}", version);
            }
            return bytes;
        } catch (const NetworkError&) {
            if (attempt == RegistrySession::most_attempts) throw;
        }
    }
}

std::unique_ptr<Reader> Repository::open_blob(const std::string& digest) {
    return std::make_unique<BlobDownload>(session_, digest);
}

void Repository::put_blob(const std::string& digest, std::uint64_t size,
                          std::function<std::unique_ptr<Reader>()> open) {
    if (session_.send({.method = "HEAD", .url = session_.url("blobs/" + digest)}).status == 200) return;
    Url start = session_.url("blobs/uploads/");
    if (!mount_from_.empty()) start = start.with_parameter("mount", digest).with_parameter("from", mount_from_);
    HttpResponse started = session_.send({.method = "POST", .url = start});
    session_.require(started, {201, 202}, "start an upload");
    if (started.status == 201) return;
    HttpResponse uploaded =
        session_.send({.method = "PUT",
                       .url = start.follow(started.header("location")).with_parameter("digest", digest),
                       .headers = {{"Content-Type", "application/octet-stream"}},
                       .open_body = std::move(open),
                       .body_size = size});
    session_.require(uploaded, {201}, "upload the blob " + digest);
}

void Repository::put_manifest(const std::string& version, const std::string& media_type, const std::string& bytes) {
    HttpRequest request{
        .method = "PUT", .url = session_.url("manifests/" + version), .headers = {{"Content-Type", media_type}}};
    request.set_body(bytes);
    HttpResponse response = session_.send(request);
    session_.require(response, {200, 201}, "upload the manifest");
}

}  // namespace imgcheck
