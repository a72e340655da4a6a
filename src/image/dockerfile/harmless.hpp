#pragma once

#include "support/text.hpp"

// The shapes of word that a report may show. Words come as they are written, with their quotes.
namespace imgcheck {

/// A name of a command, a user or a file, in which nothing looks generated.
bool is_harmless_name(std::string_view word);
/// The same with a version or a tag: `torch[cuda]>=2.5`, `nvidia/cuda:12.4`.
bool is_harmless_package(std::string_view word);

// Each of these says how many bytes at the start of the word may be shown.

/// Wherever it stands: a path or a list of them, a reference to a variable, a well-known verb, a URL's host.
std::size_t harmless_part_of_operand(std::string_view word);
/// `-x` or `--name=value`. Letters after the first may be a value, as in `-pSECRET`, unless `may_cluster`.
std::size_t harmless_part_of_flag(std::string_view word, bool may_cluster);
/// The value of the variable `name`.
std::size_t harmless_part_of_value(std::string_view name, std::string_view value);

}  // namespace imgcheck
