#include "shell/marks.hpp"
#include "shell/parser.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {

ShellParser::Nesting::Nesting(int& depth) : depth_(depth) {
    constexpr int deepest = 48;
    if (depth_ >= deepest) fail("nested too deeply");
    ++depth_;
}

bool ShellParser::take(std::string_view text) {
    if (!sees(text)) return false;
    at_ += text.size();
    return true;
}

std::string_view ShellParser::next_token() {
    constexpr std::size_t longest_token = 256;
    skip_blanks();
    const std::string_view rest = source_.substr(std::min(at_, source_.size()), longest_token);
    return rest.substr(0, rest.find_first_of(shell_separators));
}

bool ShellParser::take_keyword(std::string_view keyword) { return next_token() == keyword && take(keyword); }

void ShellParser::expect(std::string_view token) {
    skip_blanks();
    if (!(is_name_char(token.front()) ? take_keyword(token) : take(token))) fail("`{}` is missing", token);
}

std::string ShellParser::take_name() {
    const std::size_t start = at_;
    while (!is_at_end() &&
           (is_name_char(source_[at_]) || source_[at_] == placeholder_mark || source_[at_] == hidden_mark)) {
        ++at_;
    }
    return std::string(source_.substr(start, at_ - start));
}

// A carriage return counts as a blank, so that a script with CRLF is still followed.
void ShellParser::skip_blanks() {
    while (take(" ") || take("\t") || take("\r") || take("\\\n") || take("\\\r\n")) {
    }
    if (sees("#")) at_ = std::min(source_.find('\n', at_), source_.size());
}

void ShellParser::skip_lines() {
    for (skip_blanks(); take("\n"); skip_blanks()) {
        for (const std::string& terminator : terminators_) {
            for (bool has_ended = false; !has_ended && !is_at_end();) {
                const std::string_view line = before(source_.substr(at_), "\n");
                has_ended = trim(line, "\t\r") == terminator;
                at_ = std::min(at_ + line.size() + 1, source_.size());
            }
        }
        terminators_.clear();
    }
}

std::optional<std::string> literal_of(const Word& word) {
    std::string text;
    for (const WordPart& part : word) {
        if (part.kind != WordPart::Kind::text) return std::nullopt;
        text += part.text;
    }
    return text;
}

std::string_view bare_text(const Word& word) {
    const bool is_bare = word.size() == 1 && word[0].kind == WordPart::Kind::text && !word[0].is_quoted;
    return is_bare ? std::string_view(word[0].text) : std::string_view();
}

Word word_of(std::string text, bool is_quoted) { return {WordPart{.is_quoted = is_quoted, .text = std::move(text)}}; }

bool is_declaration_command(std::string_view name) {
    return is_one_of(name, {"export", "declare", "local", "readonly", "typeset"});
}

bool is_shell_name(std::string_view name) { return is_one_of(name, {"sh", "bash", "dash", "ash", "zsh", "ksh"}); }

}  // namespace imgcheck
