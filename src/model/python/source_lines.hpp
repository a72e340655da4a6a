#pragma once

#include <bitset>
#include <span>

#include "python/byte_finder.hpp"
#include "support/text.hpp"

// Cuts Python source into statements without parsing them. An image holds hundreds of megabytes of it, so most
// statements are never looked at beyond their first word.
namespace imgcheck {

/// A simple statement, or the header of a compound one without its colon.
struct SourceLine {
    /// -1 past the end. What follows a colon on the same line counts as indented.
    int indent = -1;
    std::string_view text;
    /// The name or keyword that it starts with, if any.
    std::string_view first_word;
    bool is_header = false;
    /// It may call one of the marked functions.
    bool is_marked = false;
};

/// Names of functions, with a quick test of the text before an opening parenthesis.
class MarkedNames {
public:
    static constexpr int hash_bits = 14;

    explicit MarkedNames(Strings names);
    /// Seldom true where `ends` is not, and never false where it is.
    bool may_end(std::string_view text) const;
    bool ends(std::string_view text) const;

private:
    Strings names_;
    /// By a hash of the last four letters.
    std::bitset<1 << hash_bits> endings_;
};

class SourceLines {
public:
    SourceLines(std::string_view source, const MarkedNames& marked);

    const SourceLine& peek() const { return next_; }
    SourceLine take();

private:
    void advance();
    bool skip_to_statement();
    void scan_statement();

    std::string_view source_;
    ByteFinder<64, '\n', '\r', '"', '\'', '#', '(', ')', '[', ']', '{', '}', '\\', ':', ';'> stops_;
    const MarkedNames& marked_;
    std::size_t at_ = 0;
    bool is_mid_line_ = false;
    SourceLine next_;
};

using Tokens = std::span<const std::string_view>;

/// A dotted name is one token, and so is a string with its prefix and quotes.
void tokenize_python(std::string_view text, std::vector<std::string_view>& tokens);
bool is_name_token(std::string_view token);
/// What stands between the quotes. Nothing for other tokens, and for strings with escapes or fields.
std::optional<std::string_view> string_value(std::string_view token);
/// The position of the bracket that closes the one at `open`, or the number of tokens.
std::size_t closing_bracket(Tokens tokens, std::size_t open);
/// The pieces between those occurrences of `separator` that are outside brackets.
std::vector<Tokens> split_tokens(Tokens tokens, std::string_view separator);
/// What follows the last dot of a dotted name.
inline std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace imgcheck
