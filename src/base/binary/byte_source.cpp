#include "binary/byte_source.hpp"

#include "support/bytes.hpp"

namespace imgcheck {

std::string_view ByteSource::read(std::uint64_t offset, std::uint64_t count) {
    if (count == 0) return {};
    if (offset > size_ || count > size_ - offset) throw Malformed("the file is truncated");
    if (count > largest_read) throw Malformed("a table is implausibly large");
    return fetch({offset, count});
}

std::string_view FileSource::fetch(ByteRange range) {
    constexpr std::uint64_t read_ahead = 256;
    const bool in_last_block =
        !blocks_.empty() && range.offset >= last_offset_ && range.end() <= last_offset_ + blocks_.back().size();
    if (!in_last_block) {
        std::string& block = blocks_.emplace_back(std::max(range.size, read_ahead), '\0');
        block.resize(file_.read_at(range.offset, block));
        last_offset_ = range.offset;
    }
    return slice(blocks_.back(), range.offset - last_offset_, range.size);
}

}  // namespace imgcheck
