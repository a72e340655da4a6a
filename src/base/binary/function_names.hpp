#pragma once

#include <functional>
#include <map>

#include "binary/elf_facts.hpp"

namespace imgcheck {

/// A file that opens a library by hand may build the library's name in any way, but it must hold the names of the
/// functions that it looks up. This finds those of a few of NVIDIA's libraries.
class FunctionNames {
public:
    /// `text` lies at `offset` in the file. Texts may overlap.
    void search(std::uint64_t offset, std::string_view text);
    bool empty() const { return by_offset_.empty(); }

    /// The stems of the libraries whose functions the file names, and neither imports nor has in itself.
    Strings libraries(const ElfFacts& facts, const std::function<bool(std::uint64_t offset)>& is_among_strings) const;

private:
    void note(std::uint64_t offset, std::string_view rest);

    std::map<std::uint64_t, std::string> by_offset_;
};

}  // namespace imgcheck
