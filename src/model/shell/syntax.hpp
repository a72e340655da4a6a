#pragma once

#include "support/text.hpp"

// The syntax tree of a script for sh or bash.
namespace imgcheck {

struct ShellCommand;
struct WordPart;
using Word = std::vector<WordPart>;

struct WordPart {
    enum class Kind : std::uint8_t { text, parameter, command, arithmetic };

    Kind kind = Kind::text;
    bool is_quoted = false;
    /// The text without its quotes, or the parameter's name.
    std::string text;
    /// `#` or `!` before a parameter's name; `<` or `>` for a process substitution.
    std::string prefix;
    /// What is done to a parameter, such as `:-` or `##`.
    std::string operation;
    /// An array's subscript, if there is one.
    std::vector<Word> index;
    /// Of the operation, or the one arithmetic expression.
    std::vector<Word> operands;
    /// The one command that is substituted.
    std::vector<ShellCommand> commands;
};

struct ShellAssignment {
    std::string name;
    std::vector<Word> index;
    bool appends = false;
    bool is_array = false;
    std::vector<Word> values;
};

/// A here-document is a `<` from nowhere: its body is not kept.
struct Redirection {
    /// With its descriptor, as in `2>&`.
    std::string operation;
    Word target;
};

struct ShellCommand {
    enum class Kind : std::uint8_t {
        simple,
        sequence,    // parts, in order
        list,        // parts, each after its `joiner`
        pipeline,    // parts
        negation,    // one part
        background,  // one part
        subshell,    // one part
        group,       // one part
        choice,      // a condition and a body for each `if` and `elif`, then the `else`
        loop,        // a condition and a body; `name` is `while` or `until`
        for_each,    // `name` takes each of `words` for the one part
        for_count,   // three arithmetic `words` and a body
        cases,       // one word, and a part for each arm
        arm,         // patterns in `words` and a body; `name` is what ends it, such as `;;`
        function,    // `name` and a body
        condition,   // the words between `[[` and `]]`
        arithmetic,  // one word
        unreadable,  // the rest of a script that could not be parsed
    };

    Kind kind = Kind::simple;
    std::string name;
    std::vector<Word> words;
    std::vector<ShellCommand> parts;
    /// Those before a command's name.
    std::vector<ShellAssignment> assignments;
    /// Those after `export`, `local` and the like.
    std::vector<ShellAssignment> declarations;
    std::vector<Redirection> redirections;
    /// `&&` or `||`, in a list.
    std::string joiner;
    /// A function that is introduced by the word `function`.
    bool has_keyword = false;
};

/// Never fails: as a shell runs what precedes a syntax error, the sequence then ends with an `unreadable` command.
ShellCommand parse_shell(std::string_view source);
/// Source that `parse_shell` reads as the same script.
std::string print_shell(const ShellCommand& script);

/// Its text, if it has no expansions.
std::optional<std::string> literal_of(const Word& word);
/// Its text, if it has neither expansions nor quotes, as a keyword or an operator must. Otherwise nothing.
std::string_view bare_text(const Word& word);
Word word_of(std::string text, bool is_quoted = false);
bool is_declaration_command(std::string_view name);
bool is_shell_name(std::string_view name);

}  // namespace imgcheck
