#include "python/source_lines.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "support/lists.hpp"

namespace imgcheck {
namespace {

using ByteSet = std::array<bool, 256>;

constexpr ByteSet byte_set(std::string_view members, bool with_high_bytes = false) {
    ByteSet set{};
    for (const char c : members) set[static_cast<unsigned char>(c)] = true;
    for (std::size_t c = 128; c < set.size(); ++c) set[c] = with_high_bytes;
    return set;
}

constexpr ByteSet word_bytes = byte_set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", true);
constexpr ByteSet line_ends = byte_set("\n\r");
constexpr int deepest_field = 16;

/// What a byte at which the scan of a statement stops does there.
struct Stop {
    int depth_step = 0;
    /// Within more brackets than this, it does nothing else.
    int deepest_effect = 0;
};

constexpr std::array<Stop, 256> stop_table = [] {
    std::array<Stop, 256> table{};
    for (const char c : {'"', '\'', '\\', '#'}) table.at(c) = {0, std::numeric_limits<int>::max()};
    for (const char c : {'(', '[', '{'}) table.at(c) = {1, std::numeric_limits<int>::min()};
    for (const char c : {')', ']', '}'}) table.at(c) = {-1, std::numeric_limits<int>::min()};
    for (const char c : {'\n', '\r', ':', ';'}) table.at(c) = {0, 0};
    return table;
}();

const Stop& stop_for(char c) { return stop_table[static_cast<unsigned char>(c)]; }

bool is_in(const ByteSet& set, char c) { return set[static_cast<unsigned char>(c)]; }

char byte_at(std::string_view text, std::size_t at) { return at < text.size() ? text[at] : '\0'; }

std::size_t line_end(std::string_view text, std::size_t at) { return ByteFinder<32, '\n', '\r'>(text).next(at); }

std::size_t word_end(std::string_view text, std::size_t at) {
    while (at < text.size() && is_in(word_bytes, text[at])) ++at;
    return at;
}

char first_after_blanks(std::string_view text, std::size_t at) {
    while (byte_at(text, at) == ' ' || byte_at(text, at) == '\t') ++at;
    return byte_at(text, at);
}

std::size_t past_escape(std::string_view text, std::size_t backslash) {
    const bool is_crlf = byte_at(text, backslash + 1) == '\r' && byte_at(text, backslash + 2) == '\n';
    return std::min(backslash + (is_crlf ? 3 : 2), text.size());
}

bool has_fields(std::string_view text, std::size_t quote) {
    std::size_t start = quote;
    while (start > 0 && quote - start < 3 && is_in(word_bytes, text[start - 1])) --start;
    return start < quote && is_one_of(lowercase(text.substr(start, quote - start)), {"f", "fr", "rf", "t", "tr", "rt"});
}

std::size_t string_end(std::string_view text, std::size_t quote, int nesting = 0);

/// Since Python 3.12 a field of an f-string may hold the string's own quotes, and line breaks.
std::size_t field_end(std::string_view text, std::size_t at, int nesting) {
    for (int depth = 0; at < text.size();) {
        const char c = text[at];
        if (depth == 0 && (c == '}' || c == ':')) break;  // a format reads like the string around it
        depth += stop_for(c).depth_step;
        if (c == '#') at = line_end(text, at) - 1;
        at = c == '"' || c == '\'' ? string_end(text, at, nesting + 1) : at + 1;
    }
    return at;
}

std::size_t string_end(std::string_view text, std::size_t quote, int nesting) {
    const char mark = text[quote];
    const auto is_triple = [&](std::size_t at) {
        return byte_at(text, at + 1) == mark && byte_at(text, at + 2) == mark;
    };
    const bool is_long = is_triple(quote);
    const bool is_formatted = nesting < deepest_field && has_fields(text, quote);
    std::size_t at = quote + (is_long ? 3 : 1);
    ByteFinder<32, '\n', '\r', '"', '\'', '\\', '{'> stops(text);
    while ((at = stops.next(at)) < text.size()) {
        const char c = text[at];
        if (c == mark && (!is_long || is_triple(at))) return at + (is_long ? 3 : 1);
        if (!is_long && is_in(line_ends, c)) return at;
        if (c == '\\' && byte_at(text, at + 1) != '{') {
            at = past_escape(text, at);
        } else if (c == '{' && is_formatted) {
            at = byte_at(text, at + 1) == '{' ? at + 2 : field_end(text, at + 1, nesting);
        } else {
            ++at;
        }
    }
    return at;
}

bool starts_compound(std::string_view word) {
    return is_one_of(
        word, {"if", "def", "for", "else", "elif", "try", "except", "with", "class", "while", "finally", "async"});
}

using Ending = std::uint32_t;

std::size_t ending_hash(std::string_view text) {
    constexpr Ending golden_ratio = 0x9e37'79b1;
    Ending ending = 0;
    std::memcpy(&ending, text.data() + text.size() - sizeof ending, sizeof ending);
    return ending * golden_ratio >> (std::numeric_limits<Ending>::digits - MarkedNames::hash_bits);
}

}  // namespace

MarkedNames::MarkedNames(Strings names) : names_(std::move(names)) {
    for (const std::string& name : names_) {
        if (name.size() < sizeof(Ending)) {
            endings_.set();
        } else {
            endings_.set(ending_hash(name));
        }
    }
}

bool MarkedNames::may_end(std::string_view text) const {
    return text.size() < sizeof(Ending) || endings_[ending_hash(text)];
}

bool MarkedNames::ends(std::string_view text) const {
    return may_end(text) && std::ranges::any_of(names_, [&](const std::string& name) { return text.ends_with(name); });
}

SourceLines::SourceLines(std::string_view source, const MarkedNames& marked)
    : source_(source.starts_with("\xEF\xBB\xBF") ? source.substr(3) : source), stops_(source_), marked_(marked) {
    advance();
}

SourceLine SourceLines::take() {
    const SourceLine line = next_;
    advance();
    return line;
}

void SourceLines::advance() {
    if (skip_to_statement()) {
        scan_statement();
    } else {
        next_ = {};
    }
}

bool SourceLines::skip_to_statement() {
    int column = 0;
    while (at_ < source_.size()) {
        const char c = source_[at_];
        if (c == ' ') {
            ++column;
        } else if (c == '\t') {
            column += 8 - column % 8;
        } else if (c == '\f' || is_in(line_ends, c)) {
            column = 0;
            is_mid_line_ = is_mid_line_ && c == '\f';
        } else if (c == '#' || c == '\\') {
            at_ = (c == '#' ? line_end(source_, at_) : past_escape(source_, at_)) - 1;
        } else {
            next_ = {.indent = is_mid_line_ ? next_.indent + static_cast<int>(next_.is_header) : column};
            return true;
        }
        ++at_;
    }
    return false;
}

void SourceLines::scan_statement() {
    const std::string_view source = source_;
    const std::size_t start = at_;
    next_.first_word = source.substr(start, word_end(source, start) - start);
    std::size_t at = start;
    for (int depth = 0; (at = stops_.next(at)) < source.size(); ++at) {
        // Brackets, and line breaks within them, pass without a branch of their own.
        const char c = source[at];
        const Stop& stop = stop_for(c);
        depth += stop.depth_step;
        if (marked_.may_end(source.substr(0, at)) && c == '(') {
            next_.is_marked = next_.is_marked || marked_.ends(source.substr(start, at - start));
        }
        if (depth > stop.deepest_effect) continue;
        if (c == '"' || c == '\'' || c == '\\') {
            at = (c == '\\' ? past_escape(source, at) : string_end(source, at)) - 1;
        } else if (depth > 0) {
            at = line_end(source, at) - 1;  // a comment
        } else if (c != ':') {
            break;
        } else if (byte_at(source, at + 1) != '=') {
            // `match`, `case` and Cython's blocks have no keyword, but nothing follows their colon.
            const char following = first_after_blanks(source, at + 1);
            next_.is_header = following == '#' || is_in(line_ends, following) || starts_compound(next_.first_word);
            if (next_.is_header) break;
        }
    }
    next_.text = source.substr(start, at - start);
    is_mid_line_ = true;
    at_ = at + static_cast<std::size_t>(next_.is_header || byte_at(source, at) == ';');
}

void tokenize_python(std::string_view text, std::vector<std::string_view>& tokens) {
    tokens.clear();
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t start = at;
        const char c = text[at];
        if (c == ' ' || c == '\t' || c == '\f' || c == '\\' || c == '#' || is_in(line_ends, c)) {
            at = c == '#' ? line_end(text, at) : at + 1;
            continue;
        }
        at = word_end(text, at);
        while (at > start && byte_at(text, at) == '.' && is_in(word_bytes, byte_at(text, at + 1))) {
            at = word_end(text, at + 1);
        }
        const bool is_before_quote = byte_at(text, at) == '"' || byte_at(text, at) == '\'';
        if (is_before_quote && at - start <= 2 &&
            !is_one_of(text.substr(start, at - start), {"if", "in", "is", "or"})) {
            at = string_end(text, at);
        } else if (at == start) {
            at += byte_at(text, at + 1) == '=' && has("=!<>:+-*/|&^%", {&c, 1}) ? 2 : 1;
        }
        tokens.push_back(text.substr(start, at - start));
    }
}

bool is_name_token(std::string_view token) {
    return is_in(word_bytes, token.front()) && !is_digit(token.front()) &&
           std::ranges::all_of(token, [](char c) { return c == '.' || is_in(word_bytes, c); });
}

std::optional<std::string_view> string_value(std::string_view token) {
    const std::size_t quote = token.substr(0, 3).find_first_of("\"'");
    if (quote == std::string_view::npos || token.size() < quote + 2 || token.back() != token[quote]) {
        return std::nullopt;
    }
    const std::string_view value = token.substr(quote + 1, token.size() - quote - 2);
    if (value.find_first_of("\\\"'{\r\n") != std::string_view::npos) return std::nullopt;
    return value;
}

std::size_t closing_bracket(Tokens tokens, std::size_t open) {
    int depth = 0;
    for (std::size_t at = open; at < tokens.size(); ++at) {
        depth += stop_for(tokens[at].front()).depth_step;
        if (depth == 0) return at;
    }
    return tokens.size();
}

std::vector<Tokens> split_tokens(Tokens tokens, std::string_view separator) {
    std::vector<Tokens> pieces;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        depth += stop_for(tokens[at].front()).depth_step;
        if (depth != 0 || !same_text(tokens[at], separator)) continue;
        pieces.push_back(tokens.subspan(start, at - start));
        start = at + 1;
    }
    if (start < tokens.size()) pieces.push_back(tokens.subspan(start));
    return pieces;
}

}  // namespace imgcheck
