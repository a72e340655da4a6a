#pragma once

#include <memory>

#include "layer/prefetcher.hpp"

namespace imgcheck {

enum class Compression : std::uint8_t { none, gzip, zstd, xz, bzip2 };

/// Media types are often wrong, so the bytes decide.
Compression compression_of(std::string_view start);

/// The content of a compressed or plain stream, inflated ahead of its reader.
class Decompressed {
public:
    /// `observe_stored` sees the bytes as they are stored, as a Prefetcher's `observe`.
    explicit Decompressed(Reader& stored, const SpareCore& has_spare_core = {}, Sink observe_stored = {});

    Prefetcher& content() { return inflated_ ? *inflated_ : stored_; }
    Compression compression() const { return compression_; }
    /// Stops inflating, and reads what is left of the stored bytes.
    void drain_stored();

private:
    Prefetcher stored_;
    Compression compression_;
    std::unique_ptr<Reader> decoder_;
    std::unique_ptr<Prefetcher> inflated_;
};

}  // namespace imgcheck
