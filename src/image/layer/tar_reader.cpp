#include "layer/tar_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>

#include "layer/limits.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

std::string_view checked_path(const char* path) {
    const std::string_view text = path ? path : "";
    if (text.size() > limits::path_length || std::ranges::count(text, '/') > std::ptrdiff_t{limits::path_depth}) {
        fail("the path {} is past the limit of {} bytes or {} levels", shortened(text, 60), limits::path_length,
             limits::path_depth);
    }
    return text;
}

std::string absolute_path(const char* path) {
    std::string_view text = checked_path(path);
    if (text.starts_with("./")) text.remove_prefix(2);
    std::string whole = "/" + std::string(trim(text, "/"));
    // Folding takes longer than all else that is done with a header, and few paths need it.
    const bool may_need_folding = has(whole, "//") || has(whole, "/./") || has(whole, "/..") || whole.ends_with("/.");
    return may_need_folding ? fold_path(whole) : whole;
}

EntryKind kind_of_header(archive_entry* header) {
    if (archive_entry_hardlink(header)) return EntryKind::hard_link;
    switch (archive_entry_filetype(header)) {
    case AE_IFREG: return EntryKind::file;
    case AE_IFDIR: return EntryKind::directory;
    case AE_IFLNK: return EntryKind::symlink;
    default: return EntryKind::special;
    }
}

}  // namespace

// Exceptions cannot cross libarchive's frames, so they are carried around them.
struct TarReader::Callbacks {
    static la_ssize_t read(archive*, void* data, const void** buffer) {
        auto& self = *static_cast<TarReader*>(data);
        try {
            std::string_view chunk = self.given_back_.empty() ? self.chunks_() : std::exchange(self.given_back_, {});
            if (chunk.empty()) chunk = self.missing_padding();
            self.last_chunk_ = chunk;
            self.offset_ += chunk.size();
            self.is_empty_ = self.is_empty_ && chunk.empty();
            *buffer = chunk.data();
            return static_cast<la_ssize_t>(chunk.size());
        } catch (...) {
            self.failure_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }

    static la_int64_t skip(archive*, void* data, la_int64_t request) {
        auto& self = *static_cast<TarReader*>(data);
        const bool is_in_file = self.file_ && self.offset_ + static_cast<std::uint64_t>(request) <= self.file_size_;
        if (!is_in_file || !self.given_back_.empty()) return 0;
        self.offset_ += static_cast<std::uint64_t>(request);
        return request;
    }
};

TarReader::TarReader(Chunks chunks) : chunks_(std::move(chunks)), archive_(archive_read_new(), archive_read_free) {
    open();
}

TarReader::TarReader(const File& file)
    : file_(&file), file_size_(file.size()), archive_(archive_read_new(), archive_read_free) {
    chunks_ = [this] {
        file_block_.resize(16 << 10);
        file_block_.resize(file_->read_at(offset_, file_block_));
        return std::string_view(file_block_);
    };
    open();
}

TarReader::~TarReader() = default;

void TarReader::open() {
    archive_read_support_format_tar(archive_.get());
    archive_read_set_format_option(archive_.get(), "tar", "mac-ext", nullptr);
    if (archive_read_open2(archive_.get(), this, nullptr, Callbacks::read, Callbacks::skip, nullptr) == ARCHIVE_OK) {
        return;
    }
    if (failure_) std::rethrow_exception(failure_);
    if (!is_empty_) fail("it is not a tar archive");
}

// To engines a hard link has no body, whatever size its header gives. libarchive would skip that much.
void TarReader::reopen_after_header() {
    const std::uint64_t next_header = body_offset();
    given_back_ =
        last_chunk_.substr(last_chunk_.size() - std::min<std::uint64_t>(offset_ - next_header, last_chunk_.size()));
    opened_at_ = offset_ = next_header;
    is_empty_ = true;
    archive_.reset(archive_read_new());
    open();
}

// Engines take an archive that ends right after its last file's bytes, as `umoci insert` writes it.
std::string_view TarReader::missing_padding() const {
    static constexpr std::array<char, 512> block{};
    const std::uint64_t missing = -offset_ % block.size();
    const bool is_in_padding = body_end_ > 0 && offset_ >= body_end_ && offset_ + missing - body_end_ < block.size();
    return {block.data(), is_in_padding ? missing : 0};
}

void TarReader::fail_archive() const {
    if (failure_) std::rethrow_exception(failure_);
    const char* text = archive_error_string(archive_.get());
    const std::string reason = lowercase(text ? text : "unknown error");
    if (has(reason, "truncated")) fail("the tar archive is truncated");
    fail("the tar archive is damaged: {}", reason);
}

std::optional<LayerEntry> TarReader::next_entry() {
    if (is_empty_) return std::nullopt;
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(archive_.get(), &header);
    if (status == ARCHIVE_EOF) return std::nullopt;
    // A warning means that a name is not in the C locale's character set. Its bytes are still right.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail_archive();

    LayerEntry entry{.path = absolute_path(archive_entry_pathname(header)),
                     .kind = kind_of_header(header),
                     .access = {archive_entry_perm(header), static_cast<std::uint32_t>(archive_entry_uid(header)),
                                static_cast<std::uint32_t>(archive_entry_gid(header))}};
    if (entry.kind == EntryKind::file) entry.size = static_cast<std::uint64_t>(archive_entry_size(header));
    if (entry.kind == EntryKind::symlink) entry.link_target = checked_path(archive_entry_symlink(header));
    if (entry.kind == EntryKind::hard_link) {
        entry.link_target = absolute_path(archive_entry_hardlink(header));
    }
    size_ = entry.size;
    body_end_ = body_offset() + size_;
    position_ = block_offset_ = 0;
    block_ = unread_ = {};
    if (entry.kind == EntryKind::hard_link && archive_entry_size(header) > 0) reopen_after_header();
    return entry;
}

std::uint64_t TarReader::body_offset() const {
    return opened_at_ + static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
}

std::string_view TarReader::next_block() {
    if (!unread_.empty()) return std::exchange(unread_, {});
    while (position_ < size_ && position_ >= block_offset_ && block_.empty()) {
        const void* data = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        const int status = archive_read_data_block(archive_.get(), &data, &size, &offset);
        if (status < ARCHIVE_WARN) fail_archive();
        block_ = {static_cast<const char*>(data), size};
        block_offset_ = status == ARCHIVE_EOF ? size_ : static_cast<std::uint64_t>(offset);
    }
    static const std::string zeros(64 << 10, '\0');
    const bool is_hole = position_ < block_offset_;
    std::string_view part =
        is_hole ? std::string_view(zeros).substr(0, block_offset_ - position_) : std::exchange(block_, {});
    part = part.substr(0, size_ - position_);
    // Holes cost nothing to store, so the decompressor's limit does not see them.
    hole_bytes_ += is_hole ? part.size() : 0;
    if (hole_bytes_ > limits::free_expansion) {
        fail("its sparse files have more than {} of holes, which is past the limit on expansion",
             human_size(limits::free_expansion));
    }
    position_ += part.size();
    return part;
}

std::size_t TarReader::read(std::span<char> buffer) {
    unread_ = next_block();
    const std::size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    return count;
}

}  // namespace imgcheck
