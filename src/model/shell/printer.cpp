#include "shell/syntax.hpp"
#include "support/error.hpp"

namespace imgcheck {
namespace {

std::string print_word(const Word& word);

std::string print_words(const std::vector<Word>& words, std::string_view separator) {
    Strings printed;
    for (const Word& word : words) printed.push_back(print_word(word));
    return join(printed, separator);
}

std::string print_index(const std::vector<Word>& index) {
    return index.empty() ? "" : "[" + print_word(index.front()) + "]";
}

std::string print_part(const WordPart& part) {
    switch (part.kind) {
    case WordPart::Kind::parameter:
        return fmt::format("${{{}{}{}{}{}}}", part.prefix, part.text, print_index(part.index), part.operation,
                           print_words(part.operands, part.operation.substr(0, 1)));
    case WordPart::Kind::command:
        return fmt::format("{}( {})", part.prefix.empty() ? "$" : part.prefix, print_shell(part.commands.front()));
    case WordPart::Kind::arithmetic: return "$((" + print_word(part.operands.front()) + "))";
    case WordPart::Kind::text: break;
    }
    std::string text;
    for (const char c : part.text) {
        if (part.is_quoted && has("$`\"\\", {&c, 1})) text += '\\';
        text += c;
    }
    return text;
}

std::string print_word(const Word& word) {
    std::string text;
    for (const WordPart& part : word) text += part.is_quoted ? "\"" + print_part(part) + "\"" : print_part(part);
    return text;
}

std::string print_assignments(const std::vector<ShellAssignment>& assignments) {
    std::string text;
    for (const ShellAssignment& one : assignments) {
        const std::string values = print_words(one.values, " ");
        text += fmt::format(" {}{}{}={} ", one.name, print_index(one.index), one.appends ? "+" : "",
                            one.is_array ? "(" + values + ")" : values);
    }
    return text;
}

std::string print_parts(const ShellCommand& command, std::string_view separator) {
    Strings printed;
    for (const ShellCommand& part : command.parts) printed.push_back(part.joiner + print_shell(part));
    return join(printed, separator);
}

std::string print_choice(const std::vector<ShellCommand>& parts) {
    std::string text;
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
        text += fmt::format("{} {}then {}", i == 0 ? "if" : "elif", print_shell(parts[i]), print_shell(parts[i + 1]));
    }
    return text + (parts.size() % 2 == 1 ? "else " + print_shell(parts.back()) : "") + "fi";
}

std::string print_command(const ShellCommand& command) {
    using enum ShellCommand::Kind;
    const auto body = [&] { return print_shell(command.parts.back()); };
    const auto all_words = [&](std::string_view separator) { return print_words(command.words, separator); };
    switch (command.kind) {
    case simple:
        return print_assignments(command.assignments) + all_words(" ") + print_assignments(command.declarations);
    case sequence: return print_parts(command, "\n") + "\n";
    case list: return print_parts(command, " ");
    case pipeline: return print_parts(command, " | ");
    case negation: return "! " + body();
    case background: return body() + " &";
    case subshell: return "( " + body() + ")";
    case group: return "{ " + body() + "}";
    case choice: return print_choice(command.parts);
    case loop: return fmt::format("{} {}do {}done", command.name, print_shell(command.parts.front()), body());
    case for_each: return fmt::format("for {} in {}; do {}done", command.name, all_words(" "), body());
    case for_count: return fmt::format("for (({})); do {}done", all_words(";"), body());
    case cases: return fmt::format("case {} in {}\nesac", all_words(""), print_parts(command, "\n"));
    case arm: return fmt::format("({}) {}{}", all_words("|"), body(), command.name);
    case function: return (command.has_keyword ? "function " : "") + command.name + " () " + body();
    case condition: return "[[ " + all_words(" ") + " ]]";
    case arithmetic: return "((" + all_words("") + "))";
    case unreadable: break;
    }
    return ")";
}

}  // namespace

std::string print_shell(const ShellCommand& script) {
    std::string text = print_command(script);
    for (const Redirection& one : script.redirections) text += " " + one.operation + " " + print_word(one.target);
    return text;
}

}  // namespace imgcheck
