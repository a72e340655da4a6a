#pragma once

#include <functional>

#include "layer/layer_facts.hpp"
#include "support/file.hpp"
#include "support/reader.hpp"

struct archive;

namespace imgcheck {

/// The entries of a tar stream. As a `Reader` it gives the current entry's body.
class TarReader : public Reader {
public:
    /// Gives the next chunk of the archive, or nothing at its end.
    using Chunks = std::function<std::string_view()>;

    explicit TarReader(Chunks chunks);
    /// Seeks past bodies that are not read.
    explicit TarReader(const File& file);
    ~TarReader() override;

    std::optional<LayerEntry> next_entry();
    /// Where the current entry's body starts.
    std::uint64_t body_offset() const;
    /// The next part of the body without copying it, or nothing at its end. Holes in sparse files read as zeros.
    std::string_view next_block();
    /// What next_block() will give.
    std::string_view peek_block() { return unread_ = next_block(); }
    std::size_t read(std::span<char> buffer) override;

private:
    struct Callbacks;
    void open();
    void reopen_after_header();
    std::string_view missing_padding() const;
    [[noreturn]] void fail_archive() const;

    Chunks chunks_;
    const File* file_ = nullptr;
    std::uint64_t file_size_ = 0;
    /// In the archive: how far libarchive has been fed, and where the current body ends.
    std::uint64_t offset_ = 0;
    std::uint64_t body_end_ = 0;
    std::uint64_t opened_at_ = 0;
    std::string_view last_chunk_;
    std::string_view given_back_;
    std::string file_block_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
    std::exception_ptr failure_;
    bool is_empty_ = true;
    std::uint64_t size_ = 0;
    std::uint64_t position_ = 0;
    std::uint64_t block_offset_ = 0;
    std::uint64_t hole_bytes_ = 0;
    std::string_view block_;
    std::string_view unread_;
};

}  // namespace imgcheck
