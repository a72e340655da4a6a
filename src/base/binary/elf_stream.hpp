#pragma once

#include <cstdlib>
#include <memory>

#include "binary/body_scanner.hpp"
#include "binary/elf_parser.hpp"

namespace imgcheck {

/// What the next pass should keep when this one lacked `wanted`. The other tables are likely to lie beside that one.
inline ByteRange surroundings_of(ByteRange wanted) {
    constexpr std::uint64_t margin = std::uint64_t{32} << 20;
    const std::uint64_t lead = std::min(wanted.offset, margin);
    return {wanted.offset - lead, lead + wanted.size + margin};
}

/// Parses an ELF file that can only be read forwards, keeping just the parts in which linkers put the tables.
class ElfStream : private ByteSource {
public:
    /// Enough of a file to hold its ELF header and program headers.
    static constexpr std::size_t start_size = 8192;

    /// `start` is the first `start_size` bytes, or all of a smaller file. `also_keep` is what earlier passes wanted.
    ElfStream(std::uint64_t file_size, std::string_view start, bool find_names, std::vector<ByteRange> also_keep = {});

    /// The bytes that follow those already given.
    void feed(std::string_view bytes);
    ParsedElf finish();

private:
    /// Grows by `realloc`, which remaps a large block where a string would copy it and double it.
    class Kept {
    public:
        explicit Kept(ByteRange wanted) : range(wanted) {}
        std::string_view bytes() const { return {data_.get(), size_}; }
        void append(std::string_view more);

        ByteRange range;

    private:
        std::unique_ptr<char, void (*)(void*)> data_{nullptr, std::free};
        std::size_t size_ = 0;
        std::size_t capacity_ = 0;
    };

    std::string_view fetch(ByteRange range) override;
    std::vector<ByteRange> likely_tables(std::string_view start);

    std::vector<Kept> kept_;
    BodyScanner body_;
    std::uint64_t offset_ = 0;
    /// How far the first kept range may grow.
    std::uint64_t start_limit_ = 0;
    bool is_loadable_ = false;
};

}  // namespace imgcheck
