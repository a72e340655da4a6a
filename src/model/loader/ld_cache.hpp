#pragma once

#include <map>

#include "binary/elf_facts.hpp"

namespace imgcheck {

/// The `glibc-hwcaps` subdirectories that a GPU host's processor is taken to support, best first.
const Strings& hardware_levels(std::uint16_t machine);

/// /etc/ld.so.cache: one path for each library name. The loader never reads ld.so.conf.
class LdCache {
public:
    struct Entry {
        std::string path;
        /// 0 for a machine that imgcheck does not know.
        std::uint16_t machine = 0;
        /// Its `glibc-hwcaps` subdirectory, if it is in one.
        std::string level;
    };

    /// A damaged cache is empty, as it is to the loader.
    static LdCache parse(std::string_view bytes);

    /// Among equals the first added wins.
    void add(const std::string& name, Entry entry) { entries_[name].push_back(std::move(entry)); }
    /// Empty if there is none.
    std::string find(std::string_view name, std::uint16_t machine) const;

private:
    std::map<std::string, std::vector<Entry>, std::less<>> entries_;
};

}  // namespace imgcheck
