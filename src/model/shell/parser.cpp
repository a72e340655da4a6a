#include "shell/parser.hpp"

#include "shell/marks.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

ShellCommand around(ShellCommand::Kind kind, ShellCommand part) {
    ShellCommand outer{kind};
    outer.parts.push_back(std::move(part));
    return outer;
}

}  // namespace

void ShellParser::read_commands(ShellCommand& sequence) {
    for (skip_lines(); !is_at_end(); skip_lines()) {
        if (sees(")") || sees(";;") || sees(";&") ||
            is_one_of(next_token(), {"then", "elif", "else", "fi", "do", "done", "esac", "}"})) {
            return;
        }
        ShellCommand next = list();
        skip_blanks();
        if (take("&")) {
            next = around(ShellCommand::Kind::background, std::move(next));
        } else if (!sees(";;") && !sees(";&")) {
            take(";");
        }
        sequence.parts.push_back(std::move(next));
    }
}

ShellCommand ShellParser::sequence() {
    ShellCommand commands{ShellCommand::Kind::sequence};
    read_commands(commands);
    return commands;
}

ShellCommand ShellParser::list() {
    ShellCommand all = around(ShellCommand::Kind::list, pipeline());
    for (skip_blanks(); sees("&&") || sees("||"); skip_blanks()) {
        const std::string joiner(source_.substr(at_, 2));
        at_ += 2;
        skip_lines();
        all.parts.push_back(pipeline());
        all.parts.back().joiner = joiner;
    }
    return all.parts.size() == 1 ? std::move(all.parts.front()) : std::move(all);
}

ShellCommand ShellParser::pipeline() {
    bool is_negated = false;
    while (take_keyword("!")) is_negated = !is_negated;
    if (take_keyword("time")) take_keyword("-p");
    ShellCommand all = around(ShellCommand::Kind::pipeline, command());
    for (skip_blanks(); !sees("||") && (take("|&") || take("|")); skip_blanks()) {
        skip_lines();
        all.parts.push_back(command());
    }
    ShellCommand result = all.parts.size() == 1 ? std::move(all.parts.front()) : std::move(all);
    return is_negated ? around(ShellCommand::Kind::negation, std::move(result)) : std::move(result);
}

ShellCommand ShellParser::command() {
    const Nesting nesting(depth_);
    std::optional<ShellCommand> compound = compound_command();
    if (!compound) return simple_command();
    while (redirection(*compound)) {
    }
    return std::move(*compound);
}

ShellCommand ShellParser::simple_command() {
    ShellCommand simple;
    const std::size_t start = at_;
    while (true) {
        if (redirection(simple)) continue;
        const bool declares = !simple.words.empty() && is_declaration_command(literal_of(simple.words[0]).value_or(""));
        if (std::optional<ShellAssignment> one = simple.words.empty() || declares ? assignment() : std::nullopt) {
            (declares ? simple.declarations : simple.assignments).push_back(std::move(*one));
            continue;
        }
        Word next = word();
        if (next.empty()) break;
        simple.words.push_back(std::move(next));
    }
    if (at_ == start || sees("(")) fail("a command is missing");
    return simple;
}

std::optional<ShellAssignment> ShellParser::assignment() {
    const std::size_t start = at_;
    ShellAssignment result{take_name()};
    const bool is_name = !result.name.empty() && !is_digit(result.name.front());
    // The subscript is read only once it is sure to be one, so that nothing is parsed twice.
    const std::string_view subscript = sees("[") ? before(before(source_.substr(at_, 128), "\n"), "=") : "";
    if (is_name && (subscript.ends_with("]") || subscript.ends_with("]+")) && sees(std::string(subscript) + "=")) {
        result.index.push_back(expression(subscript.substr(1, subscript.rfind(']') - 1)));
        at_ += subscript.rfind(']') + 1;
    }
    result.appends = take("+");
    if (!is_name || !take("=")) {
        at_ = start;
        return std::nullopt;
    }
    result.is_array = take("(");
    if (!result.is_array) {
        result.values.push_back(parts_until(shell_separators, false));
        return result;
    }
    for (skip_lines(); !take(")"); skip_lines()) result.values.push_back(required_word());
    return result;
}

bool ShellParser::redirection(ShellCommand& command) {
    skip_blanks();
    const std::size_t start = at_;
    while (!is_at_end() && is_digit(source_[at_]) && at_ < start + 3) ++at_;
    // `{name}>file` opens a new descriptor.
    if (at_ == start && take("{") && (take_name().empty() || !take("}"))) at_ = start;
    const auto operations = {"<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", ">", "<"};
    const bool is_substitution = sees("<(") || sees(">(");
    if (is_substitution || (at_ > start && sees("&")) ||
        std::ranges::none_of(operations, [&](const char* one) { return take(one); })) {
        at_ = start;
        return false;
    }
    Redirection result{std::string(source_.substr(start, at_ - start))};
    result.target = required_word();
    if (has(result.operation, "<<") && !has(result.operation, "<<<")) {
        terminators_.push_back(literal_of(result.target).value_or(""));
        result = {"<", word_of(std::string(unknown_text))};
    }
    command.redirections.push_back(std::move(result));
    return true;
}

ShellCommand parse_shell(std::string_view source) {
    if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
    ShellCommand script{ShellCommand::Kind::sequence};
    ShellParser parser(source, 0);
    try {
        parser.read_commands(script);
        if (!parser.is_at_end()) fail("something ends that did not start");
    } catch (const Error&) {
        script.parts.push_back({ShellCommand::Kind::unreadable});
    }
    return script;
}

}  // namespace imgcheck
