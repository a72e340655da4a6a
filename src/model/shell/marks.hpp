#pragma once

#include "support/text.hpp"

// What is not known of a text is marked within it, so that the known parts stay of use: `$(tool)/lib:/opt/lib` is
// certainly not empty, and certainly holds /opt/lib.
namespace imgcheck {

/// Stands for any text, such as a program's output.
constexpr std::string_view unknown_text = "\x01";
/// With the eight digits after it, stands for a word that was left out of a kept script. The digits are a checksum, by
/// which the word is recognised if the image has a file, user or value of that name.
constexpr char hidden_mark = '\x02';
constexpr std::size_t hidden_length = 9;
/// Text without a checksum that comes from the script itself, and names no variable that matters.
constexpr std::string_view hidden_text = "\00200000000";
/// Takes no room. What follows it is one of several possibilities.
constexpr std::string_view guess_mark = "\x03";
/// Holds the place of an expansion while the script that it is part of is reduced. It may be part of a name.
constexpr char placeholder_mark = '\x04';

/// Whether a condition holds, or a branch is taken. `and` is the lesser of two, and `or` the greater.
enum class Answer : std::uint8_t { no, maybe, yes };

inline Answer answer_of(bool value) { return value ? Answer::yes : Answer::no; }
inline Answer negated(Answer answer) { return answer == Answer::maybe ? answer : answer_of(answer == Answer::no); }

/// It has no marks.
bool is_known(std::string_view text);
/// It has no unknown or hidden parts, but may be a guess.
bool is_spelled_out(std::string_view text);
bool is_guess(std::string_view text);
std::string without_guess(std::string_view text);
/// Stands for the result of some operation on a text, where that result is not worked out.
std::string derived_from(std::string_view text);
/// `chosen`, marked as a guess from where it differs from `other`.
std::string guess_between(const std::string& chosen, const std::string& other);

std::string hide_word(std::string_view word);
/// Whether `text` is `word`, or would be with its one hidden part restored.
bool may_spell(std::string_view text, std::string_view word);

Answer is_empty_text(std::string_view text);
Answer are_equal(std::string_view a, std::string_view b);
/// For a pattern in which a backslash quotes.
Answer matches_pattern(std::string_view pattern, std::string_view text);
/// The plain patterns that `@(a|b)` and `?(a|b)` stand for. Nothing for bash's other groups, or for too many.
std::optional<Strings> plain_patterns(std::string_view pattern);
bool has_wildcard(std::string_view pattern);
std::string escape_pattern(std::string_view text);
std::string unescape_pattern(std::string_view pattern);

}  // namespace imgcheck
