#pragma once

#include <elf.h>

#include <optional>
#include <vector>

#include "binary/byte_source.hpp"

// Where things lie in a little-endian ELF file. 32-bit records are widened as they are read.
namespace imgcheck {

bool has_elf_magic(std::string_view start);

class ElfLayout {
public:
    /// Reads the ELF header only.
    explicit ElfLayout(ByteSource& source);

    bool is_64_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
    const Elf64_Ehdr& header() const { return header_; }
    ByteRange program_header_table() const;
    ByteRange section_header_table() const;

    std::vector<Elf64_Phdr> segments() const;
    /// The file ranges of the sections with these names, or nothing if the file has no readable section table.
    std::optional<std::vector<ByteRange>> sections(std::initializer_list<std::string_view> names) const;

private:
    ByteSource& source_;
    Elf64_Ehdr header_{};
};

}  // namespace imgcheck
