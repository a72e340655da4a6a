#pragma once

#include <map>

#include "binary/elf_facts.hpp"
#include "binary/elf_layout.hpp"
#include "binary/function_names.hpp"

namespace imgcheck {

/// Finds fat binaries, the names of functions, and optionally those of libraries, in the body of an ELF file that
/// passes by in order.
class BodyScanner {
public:
    explicit BodyScanner(bool find_names) : find_names_(find_names) {}

    /// The next offset that matters. Bytes before it need not be fed, which is most of a fat binary.
    std::uint64_t position() const { return position_ + pending_.size(); }
    void start_at(std::uint64_t offset);
    /// `offset` must not lie beyond position().
    void feed(std::uint64_t offset, std::string_view bytes);
    /// Searches the last bytes that were fed, which are too few to start a fat binary.
    void end_range();

    /// Stores what was found in the right sections, or all of it if the file has no section table.
    void finish(const ElfLayout& layout, ElfFacts& facts) const;

    /// The targets in each fat binary that lies in these sections, by its offset. Those without a kernel are left out,
    /// unless none has one.
    std::map<std::uint64_t, std::vector<DeviceCode>> fat_binaries(
        const std::optional<std::vector<ByteRange>>& sections) const;

private:
    struct FatBinary {
        std::vector<DeviceCode> targets;
        /// Its cubins that hold no function. nvcc's link step adds one for its default GPU to every program.
        std::vector<DeviceCode> empty_cubins;
        std::uint16_t toolkit = 0;
    };

    /// The start of a cubin, or all of a small one, as it is being collected.
    struct CubinSample {
        DeviceCode target;
        bool is_zstd = false;
        bool names_toolkit = false;
        std::uint64_t size = 0;
        std::uint64_t cubin_end = 0;
        std::string bytes;
    };

    bool in_fat_binary() const { return position_ < container_end_; }
    void consume(std::uint64_t offset, std::string_view bytes);
    void read_entry(std::string_view header);
    void read_sample(std::string_view rest);
    void note_toolkit(std::uint16_t toolkit);
    void note_compiler(std::string_view text, std::size_t at);
    void note_numpy_marks(std::uint64_t start, std::string_view text, std::size_t at);
    void search_names(std::uint64_t offset, std::string_view bytes);

    bool find_names_;
    std::uint64_t position_ = 0;
    std::uint64_t container_start_ = 0;
    std::uint64_t container_end_ = 0;
    std::optional<CubinSample> sample_;
    /// The bytes from position_ on, where a header straddles two chunks.
    std::string pending_;
    std::string name_overlap_;
    std::map<std::uint64_t, FatBinary> containers_;
    std::uint16_t compiler_release_ = 0;
    std::map<std::uint64_t, std::string> names_by_offset_;
    FunctionNames function_names_;
};

/// All the facts of an ELF file that can be read in any order. Only headers and tables are read.
ElfFacts read_elf_file(const RandomAccess& file, bool find_names);

/// The targets in each fat binary that a driver could load, by its offset.
std::map<std::uint64_t, std::vector<DeviceCode>> read_fat_binaries(const File& file);

}  // namespace imgcheck
