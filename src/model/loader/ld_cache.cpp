// Since glibc 2.32 the file is one table: a 48-byte header, 24-byte entries, then strings. Before that, the same table
// followed one in an older format with 12-byte entries, or the old one stood alone.
#include "loader/ld_cache.hpp"

#include <elf.h>

#include "support/bytes.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view new_cache_magic = "glibc-ld.so.cache1.1";
constexpr std::string_view old_cache_magic = "ld.so-1.7.0";
constexpr std::uint32_t extension_magic = 0xeaa42174;
constexpr std::uint64_t named_level_bit = std::uint64_t{1} << 62;

std::uint16_t machine_of_flags(std::uint32_t flags) {
    switch (flags) {
    case 0x303: return EM_X86_64;
    case 0xa03: return EM_AARCH64;
    case 0x503: return EM_PPC64;
    case 0x003: return EM_386;
    default: return 0;
    }
}

std::string cache_string(std::string_view strings, std::uint32_t offset) {
    constexpr std::size_t longest_path = 4096;
    return std::string(c_string(strings.substr(0, offset + longest_path), offset));
}

Strings level_names(std::string_view file, std::string_view table) {
    Strings names;
    const std::uint64_t extension = load<std::uint32_t>(table, 32);
    if (extension == 0 || load<std::uint32_t>(file, extension) != extension_magic) return names;
    for (std::uint64_t i = 0; i < load<std::uint32_t>(file, extension + 4) && names.empty(); ++i) {
        const std::string_view section = slice(file, extension + 8 + i * 16, 16);
        if (load<std::uint32_t>(section) != 1) continue;
        const std::string_view offsets = slice(file, load<std::uint32_t>(section, 8), load<std::uint32_t>(section, 12));
        for (std::size_t at = 0; at < offsets.size() && names.size() < 64; at += 4) {
            names.push_back(cache_string(table, load<std::uint32_t>(offsets, at)));
        }
    }
    return names;
}

LdCache parse_cache_table(std::string_view entries, std::size_t width, std::string_view strings,
                          const Strings& levels) {
    constexpr std::size_t most_entries = 100'000;
    LdCache cache;
    for (std::size_t at = 0; at < std::min(entries.size(), most_entries * width); at += width) {
        const std::uint64_t capability = width > 12 ? load<std::uint64_t>(entries, at + 16) : 0;
        const std::uint32_t level = capability & UINT32_MAX;
        const bool has_level = (capability & named_level_bit) != 0 && level < levels.size();
        if (capability != 0 && !has_level) continue;
        cache.add(cache_string(strings, load<std::uint32_t>(entries, at + 4)),
                  {cache_string(strings, load<std::uint32_t>(entries, at + 8)),
                   machine_of_flags(load<std::uint32_t>(entries, at)), has_level ? levels[level] : ""});
    }
    return cache;
}

LdCache parse_cache_file(std::string_view file) {
    std::string_view table = file;
    if (file.starts_with(old_cache_magic)) {
        const std::string_view entries = slice(file, 16, std::uint64_t{load<std::uint32_t>(file, 12)} * 12);
        const std::size_t end = 16 + entries.size();
        table = file.substr(std::min((end + 7) / 8 * 8, file.size()));
        if (!table.starts_with(new_cache_magic)) return parse_cache_table(entries, 12, file.substr(end), {});
    }
    if (!table.starts_with(new_cache_magic)) return {};
    return parse_cache_table(slice(table, 48, std::uint64_t{load<std::uint32_t>(table, 20)} * 24), 24, table,
                             level_names(file, table));
}

}  // namespace

const Strings& hardware_levels(std::uint16_t machine) {
    static const Strings x86_64{"x86-64-v4", "x86-64-v3", "x86-64-v2"};
    static const Strings none;
    return machine == EM_X86_64 ? x86_64 : none;
}

LdCache LdCache::parse(std::string_view bytes) {
    try {
        return parse_cache_file(bytes);
    } catch (const Malformed&) {
        return {};
    }
}

std::string LdCache::find(std::string_view name, std::uint16_t machine) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) return {};
    Strings levels = hardware_levels(machine);
    levels.emplace_back();
    for (const std::string& level : levels) {
        const auto fits = [&](const Entry& entry) { return entry.machine == machine && entry.level == level; };
        if (const Entry* entry = find_first(found->second, fits)) return entry->path;
    }
    return {};
}

}  // namespace imgcheck
