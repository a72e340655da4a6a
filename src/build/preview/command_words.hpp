#pragma once

#include "shell/context.hpp"

namespace imgcheck {

/// A program's arguments, sorted as getopt would.
struct CommandWords {
    /// `valued` are the options that take a value, separated by spaces. `-abc` is three options, up to one of those.
    CommandWords(const Strings& arguments, std::string_view valued);

    /// `names` are the spellings of one option, separated by spaces.
    bool has(std::string_view names) const { return !all(names).empty(); }
    Strings all(std::string_view names) const;
    std::string last(std::string_view names, const std::string& fallback = {}) const;
    /// The first option that is not among `names`, or nothing.
    std::string other_than(std::string_view names) const;

    std::vector<std::pair<std::string, std::string>> options;
    Strings operands;
};

/// Without a code, the call is expected to succeed.
CallOutcome outcome_with(std::optional<int> code, std::string_view output);

/// The words from `count` on.
Strings words_after(const Strings& arguments, std::size_t count);

/// If a tool's verb is `run`, takes the command that follows off its arguments, and returns that.
Strings split_off_command(Strings& arguments, std::string_view valued);

/// Takes `sudo`, `env` and the like off the front of a call, and gives it their variables.
void unwrap(ProgramCall& call);

/// The packages that a call of apt, dnf or their kin installs, without versions. Empty for any other call.
Strings system_packages_in(const Strings& arguments);
CommandWords system_manager_words(const Strings& arguments);

}  // namespace imgcheck
