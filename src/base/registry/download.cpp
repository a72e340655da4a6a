#include "registry/download.hpp"

namespace imgcheck {

BlobDownload::BlobDownload(RegistrySession& session, std::string digest, std::uint64_t size, std::uint64_t start)
    : session_(session),
      digest_(std::move(digest)),
      size_(size),
      offset_(start),
      end_(size),
      patience_(session.new_patience()) {}

bool BlobDownload::ask_for_part(std::uint64_t end, std::optional<Url>& place) {
    end_ = end;
    HttpResponse response = place ? request_rest(*place) : HttpResponse();
    if (response.status != 206) response = request_rest(session_.url("blobs/" + digest_));  // a signed URL expires
    const bool is_part = response.status == 206;
    if (is_part) place = response.url;
    if (!is_part) end_ = size_;
    if (!response.has_status({400, 416, 501})) accept(std::move(response));
    return is_part;
}

std::size_t BlobDownload::read(std::span<char> buffer) {
    for (;;) {
        if (!body_) accept(request_rest(session_.url("blobs/" + digest_)));
        try {
            return read_some(buffer);
        } catch (const NetworkError&) {
            if (offset_ == end_) return 0;
            body_.reset();
            if (!patience_.pause_to_retry()) throw;
        }
    }
}

HttpResponse BlobDownload::request_rest(const Url& url) {
    HttpRequest request{.url = url};
    if (offset_ > 0 || end_ < size_) {
        request.headers["Range"] = fmt::format("bytes={}-{}", offset_, end_ < size_ ? std::to_string(end_ - 1) : "");
    }
    return session_.send(request, patience_);
}

void BlobDownload::accept(HttpResponse response) {
    session_.require(response, {200, 206}, "download the blob");
    // "bytes FIRST-LAST/TOTAL". A server may ignore the range, and start again.
    const std::string range = response.header("content-range");
    const std::uint64_t first = parse_number(before(after(range, " "), "-")).value_or(0);
    const auto total = parse_number(range.empty() ? response.header("content-length") : after(range, "/"));
    if (first > offset_) fail("the registry sent another part of the blob than was asked for");
    if (size_ == 0 && !total) fail("neither the manifest nor the registry gives the size of the blob");
    if (size_ == 0) end_ = size_ = total.value_or(0);
    if (total && *total != size_) fail("the registry has {} bytes of it, but the manifest says {}", *total, size_);
    unwanted_ = offset_ - first;
    body_ = std::move(response.body);
}

std::size_t BlobDownload::read_some(std::span<char> buffer) {
    const auto at_most = [&](std::uint64_t size) { return buffer.first(std::min<std::uint64_t>(buffer.size(), size)); };
    while (unwanted_ > 0) unwanted_ -= read_body(at_most(unwanted_));
    if (offset_ == end_) {
        if (end_ == size_ && body_->read(buffer) > 0) {
            fail("the registry sends more than the {} bytes that the manifest says", size_);
        }
        return 0;
    }
    const std::size_t count = read_body(at_most(end_ - offset_));
    offset_ += count;
    patience_.note_progress(count);
    return count;
}

std::size_t BlobDownload::read_body(std::span<char> buffer) {
    const std::size_t count = body_->read(buffer);
    if (count == 0) throw NetworkError(fmt::format("it is truncated: {} of {} bytes", offset_, size_));
    return count;
}

}  // namespace imgcheck
