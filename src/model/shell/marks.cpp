#include "shell/marks.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view all_marks = "\x01\x02\x03";
constexpr std::size_t most_alternatives = 64;
/// Matching takes time in proportion to the two lengths multiplied.
constexpr std::size_t longest_pattern = 1024;

/// Whether its only mark is one hidden word with a checksum.
bool has_one_checksum(std::string_view text) {
    const std::size_t at = text.find_first_of(all_marks);
    return at != std::string_view::npos && text[at] == hidden_mark && at == text.find_last_of(all_marks) &&
           !has(text, hidden_text);
}

std::size_t group_start(std::string_view pattern) {
    for (std::size_t at = 0; at + 1 < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
        if (pattern[at + 1] == '(' && has("@?*+!", pattern.substr(at, 1))) return at;
    }
    return std::string_view::npos;
}

}  // namespace

bool is_known(std::string_view text) {
    return std::ranges::none_of(text, [](char c) { return c >= '\x01' && c <= '\x03'; });
}

bool is_spelled_out(std::string_view text) { return !has(text, unknown_text) && !has(text, {&hidden_mark, 1}); }

bool is_guess(std::string_view text) { return has(text, guess_mark); }

std::string without_guess(std::string_view text) { return replace_all(text, guess_mark, ""); }

std::string derived_from(std::string_view text) {
    const bool may_steer = has(text, unknown_text) || has(text, "LD_LIBRARY_PATH") || has(text, "LD_PRELOAD");
    return std::string(may_steer ? unknown_text : hidden_text);
}

std::string guess_between(const std::string& chosen, const std::string& other) {
    if (chosen == other) return chosen;
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(chosen, other).in1 - chosen.begin());
    // Words that both have whole are no guess.
    const bool adds_words = same == other.size() && same < chosen.size() && chosen[same] == ' ';
    const std::size_t at = adds_words ? same + 1 : std::string_view(chosen).substr(0, same).rfind(' ') + 1;
    if (is_guess(chosen.substr(0, at))) return chosen;
    return chosen.substr(0, at).append(guess_mark).append(without_guess(chosen.substr(at)));
}

std::string hide_word(std::string_view word) {
    std::uint32_t sum = 2166136261U;  // FNV-1a
    for (const char c : word) sum = (sum ^ static_cast<unsigned char>(c)) * 16777619U;
    return fmt::format("{}{:08x}", hidden_mark, sum);
}

bool may_spell(std::string_view text, std::string_view word) {
    const std::size_t at = text.find(hidden_mark);
    if (at == std::string_view::npos || at + hidden_length > text.size()) return text == word;
    const std::string_view end = text.substr(at + hidden_length);
    return word.size() > at + end.size() && word.starts_with(text.substr(0, at)) && word.ends_with(end) &&
           hide_word(word.substr(at, word.size() - at - end.size())) == text.substr(at, hidden_length);
}

Answer is_empty_text(std::string_view text) {
    if (text.empty()) return Answer::yes;
    const std::string sure = replace_all(before(text, guess_mark), hidden_text, "");
    return sure.find_first_not_of(unknown_text) == std::string::npos ? Answer::maybe : Answer::no;
}

Answer are_equal(std::string_view a, std::string_view b) {
    if (is_known(a) && is_known(b)) return answer_of(a == b);
    if (is_known(a)) std::swap(a, b);
    if (b.empty()) return is_empty_text(a);
    if (has_one_checksum(a) && is_known(b)) return answer_of(may_spell(a, b));
    if (has_one_checksum(a) && has_one_checksum(b) && (a == b || (a.size() == hidden_length && b.size() == a.size()))) {
        return answer_of(a == b);
    }
    const std::size_t sure = std::min({a.find_first_of(all_marks), b.find_first_of(all_marks), a.size(), b.size()});
    return a.substr(0, sure) == b.substr(0, sure) ? Answer::maybe : Answer::no;
}

Answer matches_pattern(std::string_view pattern, std::string_view text) {
    if (pattern == "*") return Answer::yes;
    if (!has_wildcard(pattern)) return are_equal(unescape_pattern(pattern), text);
    const std::optional<Strings> plain = plain_patterns(pattern);
    if (!plain || !is_known(pattern)) return Answer::maybe;
    if (is_known(text)) return answer_of(matches_any(*plain, text));
    // A word that starts like an option is never hidden whole.
    return pattern.starts_with('-') && has_one_checksum(text) && !text.starts_with('-') ? Answer::no : Answer::maybe;
}

std::optional<Strings> plain_patterns(std::string_view pattern) {
    if (pattern.size() > longest_pattern) return std::nullopt;
    Strings patterns{""};
    for (std::size_t open = group_start(pattern); open != std::string_view::npos; open = group_start(pattern)) {
        const std::string_view inner = before(pattern.substr(open + 2), ")");
        if (!has("@?", pattern.substr(open, 1)) || has(inner, "(") || !has(pattern.substr(open), ")")) return {};
        Strings choices = split(inner, "|");
        if (pattern[open] == '?') choices.emplace_back();
        if (patterns.size() * choices.size() > most_alternatives) return std::nullopt;
        Strings longer;
        for (const std::string& start : patterns) {
            for (const std::string& choice : choices) longer.push_back(start + std::string(pattern, 0, open) + choice);
        }
        patterns = std::move(longer);
        pattern.remove_prefix(open + inner.size() + 3);
    }
    for (std::string& one : patterns) one += pattern;
    return patterns;
}

bool has_wildcard(std::string_view pattern) {
    for (std::size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
        if (pattern[at] == '*' || pattern[at] == '?' || (pattern[at] == '[' && has(pattern.substr(at), "]"))) {
            return true;
        }
    }
    return group_start(pattern) != std::string_view::npos;
}

std::string escape_pattern(std::string_view text) {
    std::string pattern;
    for (const char c : text) {
        if (c == '*' || c == '?' || c == '[' || c == '(' || c == '\\') pattern += '\\';
        pattern += c;
    }
    return pattern;
}

std::string unescape_pattern(std::string_view pattern) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
        text += pattern[at];
    }
    return text;
}

}  // namespace imgcheck
