#include "packages/python_version.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace imgcheck {
namespace {

std::optional<std::uint64_t> take_number(std::string_view& text) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::optional<std::uint64_t> number = parse_number(text.substr(0, end));
    if (number) text.remove_prefix(end);
    return number;
}

/// The number of a part such as `.post1`, `-rc.2` or `a`, if one of these names comes next.
std::optional<std::uint64_t> take_part(std::string_view& text, std::initializer_list<std::string_view> names) {
    const auto past_separator = [](std::string_view rest) {
        return rest.substr(rest.find_first_of(".-_") == 0 ? 1 : 0);
    };
    for (const std::string_view name : names) {
        if (!past_separator(text).starts_with(name)) continue;
        text = past_separator(text).substr(name.size());
        std::string_view rest = past_separator(text);
        const std::optional<std::uint64_t> number = take_number(rest);
        if (number) text = rest;
        return number.value_or(0);
    }
    return std::nullopt;
}

std::vector<std::uint64_t> padded(std::vector<std::uint64_t> release, std::size_t size) {
    release.resize(size);
    return release;
}

bool has_prefix(const PythonVersion& version, const PythonVersion& prefix, std::size_t size) {
    return version.epoch == prefix.epoch && padded(version.release, size) == padded(prefix.release, size);
}

std::pair<std::string_view, std::string_view> sign_and_bound(std::string_view clause) {
    clause = trim(clause);
    const std::size_t end = std::min(clause.find_first_not_of("<>=!~"), clause.size());
    return {clause.substr(0, end), trim(clause.substr(end))};
}

bool clause_accepts(std::string_view clause, std::string_view text) {
    const auto [sign, written] = sign_and_bound(clause);
    if (sign == "===") return lowercase(written) == lowercase(text);
    const std::optional<PythonVersion> bound = PythonVersion::parse(before(written, ".*"));
    std::optional<PythonVersion> version = PythonVersion::parse(text);
    if (!bound || !version) return !bound && version;
    if (bound->local.empty()) version->local.clear();
    const bool is_equal =
        written.ends_with(".*") ? has_prefix(*version, *bound, bound->release.size()) : version == bound;
    const bool is_same_release = has_prefix(*version, *bound, std::max(version->release.size(), bound->release.size()));
    if (sign == "==" || sign == "!=") return is_equal == (sign == "==");
    if (sign == "~=") return *version >= *bound && has_prefix(*version, *bound, bound->release.size() - 1);
    if (sign == "<") {
        return *version < *bound && (!is_same_release || !version->is_prerelease() || bound->is_prerelease());
    }
    if (sign == ">") return *version > *bound && (!is_same_release || !version->post || bound->post);
    return sign == "<=" ? *version <= *bound : *version >= *bound;
}

}  // namespace

std::optional<PythonVersion> PythonVersion::parse(std::string_view text) {
    const std::string whole = lowercase(trim(text));
    std::string_view rest = before(whole, "+").substr(whole.starts_with('v') ? 1 : 0);
    PythonVersion version{.local = replace_all(replace_all(after(whole, "+"), "-", "."), "_", ".")};
    if (has(rest, "!")) {
        version.epoch = parse_number(before(rest, "!")).value_or(0);
        rest = after(rest, "!");
    }
    while (const std::optional<std::uint64_t> number = take_number(rest)) {
        version.release.push_back(*number);
        if (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])) rest.remove_prefix(1);
    }
    if (const auto alpha = take_part(rest, {"alpha", "a"})) {
        version.pre = {0, *alpha};
    } else if (const auto beta = take_part(rest, {"beta", "b"})) {
        version.pre = {1, *beta};
    } else if (const auto candidate = take_part(rest, {"preview", "pre", "rc", "c"})) {
        version.pre = {2, *candidate};
    }
    const bool has_bare_post = rest.size() > 1 && rest[0] == '-' && is_digit(rest[1]);
    version.post = has_bare_post ? take_part(rest, {""}) : take_part(rest, {"post", "rev", "r"});
    version.dev = take_part(rest, {"dev"});
    return rest.empty() && !version.release.empty() ? std::optional(version) : std::nullopt;
}

std::weak_ordering PythonVersion::operator<=>(const PythonVersion& other) const {
    const std::size_t size = std::max(release.size(), other.release.size());
    const auto key = [&](const PythonVersion& one) {
        const std::pair<int, std::uint64_t> final_phase{one.dev && !one.post ? -1 : 3, 0};
        return std::tuple(one.epoch, padded(one.release, size), one.pre.value_or(final_phase), one.post,
                          one.dev.value_or(UINT64_MAX));
    };
    if (const std::weak_ordering order = key(*this) <=> key(other); std::is_neq(order)) return order;
    return natural_less(other.local, local) <=> natural_less(local, other.local);
}

bool specifier_accepts(std::string_view specifier, std::string_view version) {
    return std::ranges::all_of(words(specifier, ","),
                               [&](const std::string& one) { return clause_accepts(one, version); });
}

bool is_exact_specifier(std::string_view specifier) {
    return std::ranges::any_of(words(specifier, ", "),
                               [](const std::string& one) { return one.starts_with("==") && !one.ends_with('*'); });
}

bool names_prerelease(std::string_view specifier) {
    return std::ranges::any_of(words(specifier, ","), [](const std::string& clause) {
        const auto [sign, bound] = sign_and_bound(clause);
        return sign != "!=" && PythonVersion::parse(bound).value_or(PythonVersion()).is_prerelease();
    });
}

}  // namespace imgcheck
