#include "preview/posix_regex.hpp"

#include <array>

#include "indexes/package_file.hpp"

namespace imgcheck {
namespace {

/// The C library copies what is repeated, and tries every split for a back-reference.
bool is_cheap_regex(const std::string& pattern) {
    constexpr std::size_t longest = 500;
    constexpr std::uint64_t most_copies = 256;
    std::uint64_t copies = 1;
    char last = 0;
    for (std::size_t at = 0; at < pattern.size() && copies <= most_copies; ++at) {
        const char c = pattern[at];
        if (c == '\\' && is_digit(pattern[at + 1])) return false;
        if (c == '\\') continue;
        if (has("*+?", {&c, 1}) && has("*+?})", {&last, 1})) copies *= 2;
        for (const std::string& bound : words(c == '{' ? before(pattern.substr(at), "}") : "", "{,\\")) {
            copies *= std::clamp<std::uint64_t>(parse_number(bound).value_or(1), 1, most_copies + 1);
            if (copies > most_copies) return false;
        }
        last = c;
    }
    return pattern.size() <= longest && copies <= most_copies;
}

}  // namespace

PosixRegex::PosixRegex(const std::string& pattern, bool is_extended, bool ignores_case) {
    const int flags = (is_extended ? REG_EXTENDED : 0) | (ignores_case ? REG_ICASE : 0);
    if (!is_cheap_regex(pattern) || regcomp(&compiled_, pattern.c_str(), flags) != 0) give_up("what a pattern matches");
}

std::vector<std::string_view> PosixRegex::find(const std::string& line, std::size_t start) const {
    constexpr std::size_t longest_line = 4096;
    if (line.size() > longest_line) give_up("what a pattern matches in a long line");
    std::array<regmatch_t, 10> places{{{static_cast<regoff_t>(start), static_cast<regoff_t>(line.size())}}};
    if (regexec(&compiled_, line.c_str(), places.size(), places.data(), REG_STARTEND) != 0) return {};
    std::vector<std::string_view> groups;
    groups.reserve(places.size());
    for (const regmatch_t& place : places) {
        groups.emplace_back(line.data() + std::max(place.rm_so, 0), place.rm_eo - place.rm_so);
    }
    return groups;
}

}  // namespace imgcheck
