#pragma once

#include "shell/syntax.hpp"

namespace imgcheck {

/// Recursive descent over the characters: in shell, what a token is depends on where it stands. Syntax errors are
/// thrown as `Error`. Use `parse_shell`.
class ShellParser {
public:
    ShellParser(std::string_view source, int depth) : source_(source), depth_(depth) {}

    /// Adds commands to a sequence until the source or the enclosing construct ends.
    void read_commands(ShellCommand& sequence);
    bool is_at_end() const { return at_ >= source_.size(); }

private:
    /// Counts a level of nesting for as long as it lives.
    class Nesting {
    public:
        explicit Nesting(int& depth);
        Nesting(const Nesting&) = delete;
        Nesting& operator=(const Nesting&) = delete;
        ~Nesting() { --depth_; }

    private:
        int& depth_;
    };

    // parser.cpp: lists and simple commands.
    ShellCommand sequence();
    ShellCommand list();
    ShellCommand pipeline();
    ShellCommand command();
    ShellCommand simple_command();
    std::optional<ShellAssignment> assignment();
    bool redirection(ShellCommand& command);

    // parser_compound.cpp
    std::optional<ShellCommand> compound_command();
    ShellCommand choice();
    ShellCommand for_loop();
    ShellCommand loop_body();
    ShellCommand cases();
    ShellCommand condition();
    std::optional<ShellCommand> function();

    // parser_words.cpp
    Word word();
    Word required_word();
    /// Up to one of the unquoted `ends`.
    Word parts_until(std::string_view ends, bool is_quoted);
    void read_part(Word& word, bool is_quoted);
    void read_dollar(Word& word, bool is_quoted);
    WordPart braced_parameter(bool is_quoted);
    WordPart substitution(bool is_quoted);
    WordPart backquoted(bool is_quoted);
    std::string escaped_string();
    /// The text between `((` and `))`, if that is what comes next.
    std::optional<std::string_view> double_parentheses();
    Word expression(std::string_view text) const;

    // parser_tokens.cpp
    bool sees(std::string_view text) const { return source_.substr(std::min(at_, source_.size())).starts_with(text); }
    bool sees_one_of(std::string_view set) const { return !is_at_end() && has(set, source_.substr(at_, 1)); }
    bool take(std::string_view text);
    /// After any blanks, the characters up to the next blank or operator.
    std::string_view next_token();
    bool take_keyword(std::string_view keyword);
    void expect(std::string_view token);
    std::string take_name();
    void skip_blanks();
    void skip_lines();

    std::string_view source_;
    std::size_t at_ = 0;
    int depth_;
    /// The last lines of the here-documents that start after the current line.
    Strings terminators_;
};

/// The characters that end a word.
constexpr std::string_view shell_separators = " \t\r\n;&|()<>";

}  // namespace imgcheck
