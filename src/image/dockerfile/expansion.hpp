#pragma once

#include <functional>

#include "support/text.hpp"

namespace imgcheck {

/// A variable's value, or nothing if it is unset.
using VariableLookup = std::function<std::optional<std::string>(const std::string& name)>;

struct Expansion {
    std::string text;
    /// The same, split where unquoted space was written or substituted.
    Strings words;
};

/// Removes quotes and substitutes variables as a builder does. Fails on bad syntax.
Expansion expand(std::string_view text, const VariableLookup& lookup, char escape);

/// Where `name` next stands in `text` as a whole name, or npos.
std::size_t find_name(std::string_view text, std::string_view name, std::size_t from = 0);

/// A word that expands to `text`. Fails if it has a line break or other control character, which no quoting can carry.
std::string dockerfile_word(std::string_view text, char escape = '\\');
/// The same for a place inside double quotes.
std::string escape_in_quotes(std::string_view text, char escape);

}  // namespace imgcheck
