#include "indexes/archive_stream.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "layer/limits.hpp"
#include "support/error.hpp"

namespace imgcheck {

ArchiveStream::ArchiveStream(Reader& stored, ByteCounter count)
    : stored_(stored), count_(std::move(count)), archive_(nullptr, archive_read_free) {}

std::string_view ArchiveStream::next_chunk() {
    std::swap(previous_, chunk_);
    chunk_.resize(256 << 10);
    chunk_.resize(stored_.fill(chunk_));
    hash_.update(chunk_);
    if (observe) observe(chunk_);
    size_ += chunk_.size();
    if (size_ > limits::package_size) fail("it is past the limit of {} GiB", limits::package_size >> 30);
    if (count_) count_(chunk_.size());
    return chunk_;
}

void ArchiveStream::fail_archive() const {
    if (failure_) std::rethrow_exception(failure_);
    const char* reason = archive_error_string(archive_.get());
    fail("the archive is damaged: {}", lowercase(reason ? reason : "unknown error"));
}

std::optional<ArchiveStream::Member> ArchiveStream::next() {
    if (!archive_) {
        const auto give = [](archive*, void* data, const void** buffer) -> la_ssize_t {
            auto& self = *static_cast<ArchiveStream*>(data);
            try {
                const std::string_view chunk = self.next_chunk();
                *buffer = chunk.data();
                return static_cast<la_ssize_t>(chunk.size());
            } catch (...) {  // exceptions cannot cross libarchive's frames
                self.failure_ = std::current_exception();
                return ARCHIVE_FATAL;
            }
        };
        archive_.reset(archive_read_new());
        archive_read_support_format_zip_streamable(archive_.get());
        archive_read_support_format_ar(archive_.get());
        archive_read_support_format_tar(archive_.get());
        archive_read_support_filter_gzip(archive_.get());
        archive_read_support_filter_bzip2(archive_.get());
        archive_read_support_filter_xz(archive_.get());
        archive_read_set_format_option(archive_.get(), "zip", "ignorecrc32", "1");  // the whole file is hashed
        if (archive_read_open(archive_.get(), this, nullptr, give, nullptr) != ARCHIVE_OK) fail_archive();
    }
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(archive_.get(), &header);
    if (status == ARCHIVE_EOF) return std::nullopt;
    // A warning means that the name is not in the C locale's character set, and it may then be absent.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail_archive();
    Member member{archive_entry_pathname(header) ? archive_entry_pathname(header) : ""};
    if (archive_entry_size_is_set(header)) member.size = static_cast<std::uint64_t>(archive_entry_size(header));
    if ((archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR) return member;
    member.is_executable = (archive_entry_perm(header) & 0111U) != 0;
    if (archive_entry_filetype(header) == AE_IFDIR) member.kind = EntryKind::directory;
    if (const char* target = archive_entry_symlink(header)) {
        member.kind = EntryKind::symlink;
        member.link_target = target;
    } else if (const char* first = archive_entry_hardlink(header)) {
        member.kind = EntryKind::hard_link;
        member.link_target = first;
    }
    return member;
}

std::size_t ArchiveStream::read(std::span<char> buffer) {
    const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
    if (count < 0) fail_archive();
    return static_cast<std::size_t>(count);
}

std::string ArchiveStream::drain() {
    if (failure_) std::rethrow_exception(failure_);
    std::string rest = previous_ + chunk_;
    while (!next_chunk().empty()) {
        if (rest.size() < std::size_t{64} << 20) rest += chunk_;
    }
    return rest;
}

}  // namespace imgcheck
