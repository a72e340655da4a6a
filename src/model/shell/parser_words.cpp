#include "shell/marks.hpp"
#include "shell/parser.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view special_parameters = "@*#?-$!";

void add_text(Word& word, std::string_view text, bool is_quoted) {
    if (word.empty() || word.back().kind != WordPart::Kind::text || word.back().is_quoted != is_quoted) {
        word.push_back({.is_quoted = is_quoted});
    }
    word.back().text += text;
}

bool ends_in_pattern_operator(const Word& word) {
    return !word.empty() && word.back().kind == WordPart::Kind::text && !word.back().is_quoted &&
           has("@?*+!", {&word.back().text.back(), 1});
}

}  // namespace

Word ShellParser::word() {
    skip_blanks();
    if (sees("<(") || sees(">(")) {
        const std::string direction(source_.substr(at_++, 1));
        Word process{substitution(false)};
        process.front().prefix = direction;
        return process;
    }
    return parts_until(shell_separators, false);
}

Word ShellParser::required_word() {
    Word result = word();
    if (result.empty()) fail("a word is missing");
    return result;
}

Word ShellParser::parts_until(std::string_view ends, bool is_quoted) {
    const Nesting nesting(depth_);
    Word result;
    // Parentheses hold a word together in bash's patterns, such as `@(a|b)`, and in its regular expressions.
    const bool has_groups = has(ends, " ");
    for (int open = 0; !is_at_end();) {
        if (has_groups && sees("(") && (open > 0 || !has(ends, "(") || ends_in_pattern_operator(result))) {
            ++open;
        } else if (open > 0) {
            open -= sees(")") ? 1 : 0;
        } else if (sees_one_of(ends)) {
            break;
        }
        read_part(result, is_quoted);
    }
    return result;
}

void ShellParser::read_part(Word& word, bool is_quoted) {
    if (take("\\\n") || take("\\\r\n")) return;
    if (take("\\")) {
        const bool escapes = !is_at_end() && (!is_quoted || sees_one_of("$`\"\\"));
        add_text(word, escapes ? source_.substr(at_++, 1) : "\\", true);
    } else if (!is_quoted && take("'")) {
        const std::string_view text = before(source_.substr(at_), "'");
        add_text(word, text, true);
        at_ += text.size();
        if (!take("'")) fail("a quote is not closed");
    } else if (take("\"")) {
        Word inner = parts_until("\"", true);
        if (!take("\"")) fail("a quote is not closed");
        if (inner.empty()) add_text(word, "", true);
        std::ranges::move(inner, std::back_inserter(word));
    } else if (take("`")) {
        word.push_back(backquoted(is_quoted));
    } else if (take("$")) {
        read_dollar(word, is_quoted);
    } else {
        add_text(word, source_.substr(at_++, 1), is_quoted);
    }
}

void ShellParser::read_dollar(Word& word, bool is_quoted) {
    if (const std::optional<std::string_view> text = double_parentheses()) {
        word.push_back({.kind = WordPart::Kind::arithmetic, .is_quoted = is_quoted, .operands = {expression(*text)}});
    } else if (sees("(")) {
        word.push_back(substitution(is_quoted));
    } else if (take("{")) {
        word.push_back(braced_parameter(is_quoted));
    } else if (!is_quoted && take("'")) {
        add_text(word, escaped_string(), true);
    } else if (sees_one_of(special_parameters) || sees_one_of("0123456789")) {
        word.push_back({WordPart::Kind::parameter, is_quoted, std::string(source_.substr(at_++, 1))});
    } else if (std::string name = take_name(); !name.empty()) {
        word.push_back({WordPart::Kind::parameter, is_quoted, std::move(name)});
    } else if (is_quoted || !sees("\"")) {
        add_text(word, "$", is_quoted);
    }
}

WordPart ShellParser::braced_parameter(bool is_quoted) {
    WordPart part{WordPart::Kind::parameter, is_quoted};
    if (sees_one_of("#!") && !sees("#}") && !sees("!}")) part.prefix = source_.substr(at_++, 1);
    part.text = sees_one_of(special_parameters) ? std::string(source_.substr(at_++, 1)) : take_name();
    if (take("[")) {
        part.index.push_back(parts_until("]", false));
        expect("]");
    }
    const auto operations = {":-", ":=", ":+", ":?", "-", "=",  "+", "?",  "##", "#", "%%",
                             "%",  "//", "/#", "/%", "/", "^^", "^", ",,", ",",  ":", "@"};
    if (const auto* found = find_first(operations, [&](const char* one) { return take(one); })) {
        part.operation = *found;
        // Double quotes around the whole leave a pattern a pattern.
        const bool quotes_operand = is_quoted && has("-=+?", {&part.operation.back(), 1});
        const std::string separator =
            part.operation.starts_with('/') || part.operation == ":" ? std::string(*found, 1) : "";
        part.operands.push_back(parts_until(separator + "}", quotes_operand));
        if (!separator.empty() && take(separator)) part.operands.push_back(parts_until("}", false));
    } else if (!sees("}")) {
        // Another shell's form. It does no harm in a branch that does not run.
        parts_until("}", false);
        part = {.is_quoted = is_quoted, .text = std::string(unknown_text)};
    }
    if (!take("}")) fail("a brace is not closed");
    return part;
}

WordPart ShellParser::substitution(bool is_quoted) {
    WordPart part{WordPart::Kind::command, is_quoted};
    expect("(");
    part.commands.push_back(sequence());
    expect(")");
    return part;
}

WordPart ShellParser::backquoted(bool is_quoted) {
    std::string text;
    while (!take("`")) {
        if (sees("\\`") || sees("\\$") || sees("\\\\") || (is_quoted && sees("\\\""))) ++at_;
        if (is_at_end()) fail("a backquote is not closed");
        text += source_[at_++];
    }
    WordPart part{WordPart::Kind::command, is_quoted};
    part.commands.push_back(ShellParser(text, depth_).sequence());
    return part;
}

std::string ShellParser::escaped_string() {
    std::string text;
    while (!take("'")) {
        const bool is_escaped = take("\\");
        if (is_at_end()) fail("a quote is not closed");
        const char c = source_[at_++];
        const std::size_t simple = std::string_view("ntr\\'\"").find(c);
        if (is_escaped && simple == std::string_view::npos) {
            text += hidden_text;
        } else {
            text += is_escaped ? "\n\t\r\\'\""[simple] : c;
        }
    }
    return text;
}

std::optional<std::string_view> ShellParser::double_parentheses() {
    if (!sees("((")) return std::nullopt;
    constexpr std::size_t longest_expression = 1024;
    const std::string_view rest = source_.substr(at_ + 2, longest_expression);
    int open = 0;
    for (std::size_t i = 0; i < rest.size(); ++i) {
        if (rest[i] == '(') ++open;
        if (rest[i] != ')' || open-- > 0) continue;
        if (!rest.substr(i).starts_with("))")) break;
        at_ += i + 4;
        return rest.substr(0, i);
    }
    return std::nullopt;
}

Word ShellParser::expression(std::string_view text) const { return ShellParser(text, depth_).parts_until("", false); }

}  // namespace imgcheck
