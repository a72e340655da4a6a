#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <string>
#include <string_view>

#include "support/file.hpp"

namespace imgcheck {

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    std::uint64_t end() const { return offset + size; }
    bool holds(std::uint64_t position) const { return position >= offset && position - offset < size; }
};

/// The bytes exist, but went by in a stream without being kept.
struct NotKept : std::exception {
    explicit NotKept(ByteRange wanted) : range(wanted) {}
    ByteRange range;
};

/// A file as parsers see it, whether it lies on disk or passed by in a stream.
class ByteSource {
public:
    explicit ByteSource(std::uint64_t size) : size_(size) {}
    ByteSource(const ByteSource&) = delete;
    ByteSource& operator=(const ByteSource&) = delete;
    virtual ~ByteSource() = default;

    std::uint64_t size() const { return size_; }
    /// The view lasts as long as the source. Throws Malformed outside the file, and may throw NotKept.
    std::string_view read(std::uint64_t offset, std::uint64_t count);

    /// No table in a real library comes near this.
    static constexpr std::uint64_t largest_read = std::uint64_t{256} << 20;

private:
    virtual std::string_view fetch(ByteRange range) = 0;

    std::uint64_t size_;
};

class MemorySource : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes) : ByteSource(bytes.size()), bytes_(bytes) {}

private:
    std::string_view fetch(ByteRange range) override { return bytes_.substr(range.offset, range.size); }

    std::string_view bytes_;
};

class FileSource : public ByteSource {
public:
    explicit FileSource(const RandomAccess& file) : ByteSource(file.size()), file_(file) {}

private:
    std::string_view fetch(ByteRange range) override;

    const RandomAccess& file_;
    std::deque<std::string> blocks_;
    std::uint64_t last_offset_ = 0;
};

}  // namespace imgcheck
