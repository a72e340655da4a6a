#include "binary/elf_facts.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "support/lists.hpp"

namespace imgcheck {

std::string DeviceCode::name() const {
    return fmt::format("{}_{}{}", is_ptx ? "compute" : "sm", arch, std::string_view(&suffix, suffix ? 1 : 0));
}

// The cache stores these keys, so the hash must not vary between builds, as std::hash may.
std::uint64_t export_key(std::string_view symbol, std::uint16_t version_entry) {
    constexpr std::uint64_t multiplier = 0x9e3779b97f4a7c15;
    std::uint64_t hash = symbol.size() * multiplier;
    const auto mix = [&](std::uint64_t word) {
        hash = (hash ^ word) * multiplier;
        hash ^= hash >> 29;
    };
    std::uint64_t word = 0;
    for (; symbol.size() >= sizeof word; symbol.remove_prefix(sizeof word)) {
        std::memcpy(&word, symbol.data(), sizeof word);
        mix(word);
    }
    word = 0;
    for (const char c : symbol) word = word << 8 | static_cast<unsigned char>(c);
    mix(word);
    mix(0);
    return (hash & ~std::uint64_t{0xffff}) | version_entry;
}

Symbol::Symbol(std::string_view symbol_name, std::string_view symbol_version)
    : name(symbol_name), version(symbol_version), key(export_key(symbol_name, 0)) {}

Symbol ElfFacts::symbol_of(const Import& import) const {
    const SymbolVersion* version = import.version > VER_NDX_GLOBAL ? version_at(import.version) : nullptr;
    return Symbol(import_names.c_str() + import.name_offset, version ? version->name : std::string_view());
}

bool ElfFacts::is_program() const { return type == ET_EXEC || is_pie || (!interpreter.empty() && soname.empty()); }

Strings ElfFacts::mentioned_libraries() const {
    Strings names = needed;
    append(names, named_libraries);
    return names;
}

const SymbolVersion* ElfFacts::version_at(std::uint16_t index) const {
    return find_first(versions, [&](const SymbolVersion& version) { return version.index == index; });
}

bool ElfFacts::defines_versions() const {
    return std::ranges::any_of(versions, [](const SymbolVersion& version) { return version.file.empty(); });
}

bool ElfFacts::defines_version(std::string_view version) const {
    return std::ranges::any_of(versions, [&](const auto& own) { return own.file.empty() && own.name == version; });
}

bool ElfFacts::defines(const Symbol& symbol) const {
    if (is_from_host()) return matches_any(export_patterns, symbol.name);
    constexpr std::uint16_t hidden_bit = 0x8000;
    constexpr std::uint16_t oldest_version = 2;
    const auto& [name, version, key] = symbol;
    for (auto at = std::ranges::lower_bound(exports, key); at != exports.end() && *at >> 16 == key >> 16; ++at) {
        const bool hidden = (*at & hidden_bit) != 0;
        const auto index = static_cast<std::uint16_t>(*at & (hidden_bit - 1));
        if (version.empty()) {
            if (!hidden || index <= oldest_version) return true;
        } else if (index <= VER_NDX_GLOBAL) {
            if (!hidden) return true;
        } else if (const SymbolVersion* own = version_at(index); own && own->name == version) {
            return true;
        }
    }
    return false;
}

}  // namespace imgcheck
