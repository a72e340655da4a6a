#include "support/reader.hpp"

#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {

std::size_t Reader::fill(std::span<char> buffer) {
    std::size_t done = 0;
    while (done < buffer.size()) {
        const std::size_t count = read(buffer.subspan(done));
        if (count == 0) break;
        done += count;
    }
    return done;
}

std::string Reader::read_all(std::size_t limit, std::string_view subject) {
    std::string bytes;
    copy_stream(*this, [&](std::string_view chunk) {
        bytes += chunk;
        if (bytes.size() > limit) fail("{} is larger than the limit of {}", subject, human_size(limit));
    });
    return bytes;
}

void copy_stream(Reader& from, const Sink& to) {
    std::string chunk(128 << 10, '\0');
    while (const std::size_t count = from.read(chunk)) to({chunk.data(), count});
}

std::size_t MemoryReader::read(std::span<char> buffer) {
    const std::size_t count = bytes_.copy(buffer.data(), buffer.size(), offset_);
    offset_ += count;
    return count;
}

}  // namespace imgcheck
