#include "shell/parser.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {

std::optional<ShellCommand> ShellParser::compound_command() {
    const std::string_view token = next_token();
    if (const std::optional<std::string_view> text = double_parentheses()) {
        return ShellCommand{.kind = ShellCommand::Kind::arithmetic, .words = {expression(*text)}};
    }
    if (take("(") || take_keyword("{")) {
        ShellCommand block{token == "{" ? ShellCommand::Kind::group : ShellCommand::Kind::subshell};
        block.parts.push_back(sequence());
        expect(token == "{" ? "}" : ")");
        return block;
    }
    if (take_keyword("while") || take_keyword("until")) {
        ShellCommand loop{ShellCommand::Kind::loop, std::string(token)};
        loop.parts.push_back(sequence());
        loop.parts.push_back(loop_body());
        return loop;
    }
    if (take_keyword("if")) return choice();
    if (take_keyword("for") || take_keyword("select")) return for_loop();
    if (take_keyword("case")) return cases();
    if (take_keyword("[[")) return condition();
    return function();
}

ShellCommand ShellParser::choice() {
    ShellCommand result{ShellCommand::Kind::choice};
    do {
        result.parts.push_back(sequence());
        expect("then");
        result.parts.push_back(sequence());
    } while (take_keyword("elif"));
    if (take_keyword("else")) result.parts.push_back(sequence());
    expect("fi");
    return result;
}

ShellCommand ShellParser::for_loop() {
    ShellCommand loop{ShellCommand::Kind::for_each};
    skip_blanks();
    if (const std::optional<std::string_view> text = double_parentheses()) {
        loop.kind = ShellCommand::Kind::for_count;
        for (const std::string& one : split(*text, ";")) loop.words.push_back(expression(one));
        if (loop.words.size() != 3) fail("`for ((` takes three expressions");
    } else {
        loop.name = take_name();
        if (loop.name.empty()) fail("`for` takes a name");
        skip_lines();
        if (take_keyword("in")) {
            for (Word next = word(); !next.empty(); next = word()) loop.words.push_back(std::move(next));
        } else {
            loop.words.push_back({WordPart{WordPart::Kind::parameter, true, "@"}});
        }
    }
    skip_blanks();
    take(";");
    loop.parts.push_back(loop_body());
    return loop;
}

ShellCommand ShellParser::loop_body() {
    skip_lines();
    expect("do");
    ShellCommand body = sequence();
    expect("done");
    return body;
}

ShellCommand ShellParser::cases() {
    ShellCommand result{ShellCommand::Kind::cases};
    result.words.push_back(required_word());
    skip_lines();
    expect("in");
    for (skip_lines(); !take_keyword("esac"); skip_lines()) {
        ShellCommand arm{ShellCommand::Kind::arm, ";;"};
        take("(");
        do {
            arm.words.push_back(required_word());
            skip_blanks();
        } while (take("|"));
        expect(")");
        arm.parts.push_back(sequence());
        for (const char* end : {";;&", ";;", ";&"}) {
            if (take(end)) arm.name = end;
        }
        result.parts.push_back(std::move(arm));
    }
    return result;
}

ShellCommand ShellParser::condition() {
    ShellCommand result{ShellCommand::Kind::condition};
    for (skip_lines(); !take_keyword("]]"); skip_lines()) {
        const std::size_t start = at_;
        if (!result.words.empty() && bare_text(result.words.back()) == "=~") {
            result.words.push_back(parts_until(" \t\r\n", false));
        } else if (take("&&") || take("||") || take("(") || take(")") || take("<") || take(">")) {
            result.words.push_back(word_of(std::string(source_.substr(start, at_ - start))));
        } else {
            result.words.push_back(required_word());
        }
    }
    return result;
}

std::optional<ShellCommand> ShellParser::function() {
    const std::size_t start = at_;
    const bool has_keyword = take_keyword("function");
    ShellCommand result{ShellCommand::Kind::function, std::string(next_token())};
    at_ += result.name.size();
    skip_blanks();
    const bool is_name = !result.name.empty() && result.name.find_first_of("=$\"'`\\") == std::string::npos;
    if (is_name && take("(")) {
        expect(")");
    } else if (!is_name || !has_keyword) {
        at_ = start;
        return std::nullopt;
    }
    skip_lines();
    result.has_keyword = has_keyword;
    result.parts.push_back(command());
    return result;
}

}  // namespace imgcheck
