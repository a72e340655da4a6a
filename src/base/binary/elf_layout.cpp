#include "binary/elf_layout.hpp"

#include "support/bytes.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

Elf64_Ehdr widen(const Elf32_Ehdr& narrow) {
    Elf64_Ehdr wide{.e_type = narrow.e_type,
                    .e_machine = narrow.e_machine,
                    .e_version = narrow.e_version,
                    .e_phoff = narrow.e_phoff,
                    .e_shoff = narrow.e_shoff,
                    .e_phentsize = narrow.e_phentsize,
                    .e_phnum = narrow.e_phnum};
    std::ranges::copy(narrow.e_ident, wide.e_ident);
    return wide;
}

Elf64_Phdr widen(const Elf32_Phdr& narrow) {
    return {narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
            narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
}

}  // namespace

bool has_elf_magic(std::string_view start) { return start.starts_with(ELFMAG); }

ElfLayout::ElfLayout(ByteSource& source) : source_(source) {
    const bool narrow = source.read(EI_CLASS, 1)[0] == ELFCLASS32;
    header_ = narrow ? widen(load<Elf32_Ehdr>(source.read(0, sizeof(Elf32_Ehdr))))
                     : load<Elf64_Ehdr>(source.read(0, sizeof(Elf64_Ehdr)));
}

ByteRange ElfLayout::program_header_table() const {
    return {header_.e_phoff, header_.e_phnum * (is_64_bit() ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr))};
}

ByteRange ElfLayout::section_header_table() const { return {header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr)}; }

std::vector<Elf64_Phdr> ElfLayout::segments() const {
    const ByteRange range = program_header_table();
    const std::string_view table = source_.read(range.offset, range.size);
    std::vector<Elf64_Phdr> result;
    result.reserve(header_.e_phnum);
    for (std::size_t i = 0; i < header_.e_phnum; ++i) {
        result.push_back(is_64_bit() ? load<Elf64_Phdr>(table, i * sizeof(Elf64_Phdr))
                                     : widen(load<Elf32_Phdr>(table, i * sizeof(Elf32_Phdr))));
    }
    return result;
}

std::optional<std::vector<ByteRange>> ElfLayout::sections(std::initializer_list<std::string_view> names) const {
    try {
        const ByteRange range = section_header_table();
        const std::string_view table = source_.read(range.offset, range.size);
        const auto section = [&](std::size_t index) { return load<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr)); };
        const Elf64_Shdr name_table = section(header_.e_shstrndx);
        const std::string_view strings = source_.read(name_table.sh_offset, name_table.sh_size);
        std::vector<ByteRange> found;
        for (std::size_t i = 0; i < header_.e_shnum; ++i) {
            const Elf64_Shdr entry = section(i);
            const bool in_file = entry.sh_type != SHT_NOBITS && entry.sh_offset <= source_.size() &&
                                 entry.sh_size <= source_.size() - entry.sh_offset;
            if (in_file && is_one_of(c_string(strings, entry.sh_name), names)) {
                found.push_back({entry.sh_offset, entry.sh_size});
            }
        }
        return found;
    } catch (const Malformed&) {
        return std::nullopt;
    } catch (const NotKept&) {
        return std::nullopt;
    }
}

}  // namespace imgcheck
