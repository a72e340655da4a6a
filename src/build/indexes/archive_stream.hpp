#pragma once

#include <memory>

#include "layer/layer_reader.hpp"
#include "support/sha256.hpp"

struct archive;

namespace imgcheck {

/// The members of a zip, tar or ar archive that is read forwards, and hashed. As a `Reader` it gives the current
/// member.
class ArchiveStream : public Reader {
public:
    ArchiveStream(Reader& stored, ByteCounter count);

    struct Member {
        std::string name;
        /// A zip archive may state it only after the member.
        std::optional<std::uint64_t> size;
        /// The rest is known only in a tar archive.
        EntryKind kind = EntryKind::file;
        bool is_executable = false;
        std::string link_target;
    };

    std::optional<Member> next();
    std::size_t read(std::span<char> buffer) override;

    /// Reads to the end, and gives the last bytes: a few before the current place, and all after it up to a limit.
    std::string drain();
    /// These are complete after `drain`.
    std::string digest() const { return hash_.digest(); }
    std::uint64_t size() const { return size_; }
    /// Told of the bytes as they are stored.
    Sink observe;

private:
    std::string_view next_chunk();
    [[noreturn]] void fail_archive() const;

    Reader& stored_;
    ByteCounter count_;
    Sha256 hash_;
    std::uint64_t size_ = 0;
    std::string previous_;
    std::string chunk_;
    std::exception_ptr failure_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace imgcheck
