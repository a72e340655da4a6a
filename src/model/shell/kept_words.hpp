#pragma once

#include "support/text.hpp"

// Which of a script's literal text may be stored. Nothing is, unless it is on this file's list of what the evaluator
// needs.
namespace imgcheck {

/// How much the evaluator needs of a word, going by where it stands.
enum class Need : std::uint8_t {
    nothing,
    /// Paths, options, small numbers, scripts, modules and common verbs. Of another short word, a checksum.
    argument,
    /// Besides those, whatever reads as words rather than as a key.
    spelling,
};

/// `text` with marks (see marks.hpp) in place of what is not kept. `variables` are patterns for the names that matter.
std::string kept_text(std::string_view text, Need need, const Strings& variables);

/// A command's name or path as a report may show it. Where a whole command line was taken for one word, what follows
/// the name is left out, since it may be a credential.
std::string shown_command(std::string_view word);

/// Whether an option's value is a module of Python's, as after `-m`.
bool names_module(std::string_view option, std::string_view value);
/// Whether a variable or option of this name may hold a credential.
bool may_name_secret(std::string_view name);
/// Whether the words after this one may be credentials, as after `login` or `--password`.
bool introduces_secret(std::string_view word);

}  // namespace imgcheck
