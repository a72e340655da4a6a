#pragma once

#include <map>

#include "binary/elf_facts.hpp"
#include "binary/elf_layout.hpp"

namespace imgcheck {

/// Finds fat binaries, and optionally library names, in the body of an ELF file that passes by in order.
class BodyScanner {
public:
    explicit BodyScanner(bool find_names) : find_names_(find_names) {}

    /// The next offset that matters. Bytes before it need not be fed, which is most of a fat binary.
    std::uint64_t position() const { return position_ + pending_.size(); }
    void start_at(std::uint64_t offset);
    /// `offset` must not lie beyond position().
    void feed(std::uint64_t offset, std::string_view bytes);

    /// Stores what was found in the right sections, or all of it if the file has no section table.
    void finish(const ElfLayout& layout, ElfFacts& facts) const;

    /// The targets in each fat binary so far, by its offset.
    const std::map<std::uint64_t, std::vector<DeviceCode>>& fat_binaries() const { return code_by_container_; }

private:
    bool in_fat_binary() const { return position_ < container_end_; }
    void consume(std::uint64_t offset, std::string_view bytes);
    void read_entry(std::string_view header);
    void read_cubin_start(std::string_view start);
    void note_toolkit(std::uint16_t toolkit);
    void note_compiler(std::string_view text, std::size_t at);
    void note_numpy_marks(std::uint64_t start, std::string_view text, std::size_t at);
    void search_names(std::uint64_t offset, std::string_view bytes);

    bool find_names_;
    std::uint64_t position_ = 0;
    std::uint64_t container_start_ = 0;
    std::uint64_t container_end_ = 0;
    /// Not 0 while position_ is at the start of a cubin that names its toolkit.
    std::uint64_t cubin_end_ = 0;
    /// The bytes from position_ on, where a header straddles two chunks.
    std::string pending_;
    std::string name_overlap_;
    std::map<std::uint64_t, std::vector<DeviceCode>> code_by_container_;
    std::map<std::uint64_t, std::uint16_t> toolkit_by_container_;
    std::uint16_t compiler_release_ = 0;
    std::map<std::uint64_t, std::string> names_by_offset_;
};

/// All the facts of an ELF file that can be read in any order. Only headers and tables are read.
ElfFacts read_elf_file(const File& file, bool find_names);

/// The targets in each fat binary that a driver could load, by its offset.
std::map<std::uint64_t, std::vector<DeviceCode>> read_fat_binaries(const File& file);

}  // namespace imgcheck
