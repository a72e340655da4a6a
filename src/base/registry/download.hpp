#pragma once

#include "registry/session.hpp"

namespace imgcheck {

/// A blob, or a part of one, on one connection. It resumes if it breaks off, and fails if the server sends too much.
class BlobDownload : public Reader {
public:
    /// `size` is that of the whole blob, or 0 for the length that the server announces.
    BlobDownload(RegistrySession& session, std::string digest, std::uint64_t size, std::uint64_t start = 0);

    /// Makes it end at `end`, and sends the request. Returns false if the server does not send parts.
    /// `place` is where an earlier part came from, which saves a redirect. It is updated.
    bool ask_for_part(std::uint64_t end, std::optional<Url>& place);
    std::size_t read(std::span<char> buffer) override;

private:
    HttpResponse request_rest(const Url& url);
    void accept(HttpResponse response);
    std::size_t read_some(std::span<char> buffer);
    std::size_t read_body(std::span<char> buffer);

    RegistrySession& session_;
    std::string digest_;
    std::uint64_t size_;
    std::uint64_t offset_;
    std::uint64_t end_;
    Patience patience_;
    std::unique_ptr<Reader> body_;
    /// What the server sends again before `offset_`.
    std::uint64_t unwanted_ = 0;
};

}  // namespace imgcheck
