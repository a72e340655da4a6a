#include "shell/dialect.hpp"

#include "support/lists.hpp"

namespace imgcheck {
namespace {

template <typename List, typename Search>
std::string first_found(const List& list, Search search) {
    for (const auto& item : list) {
        if (std::string found = search(item); !found.empty()) return found;
    }
    return {};
}

std::string bash_syntax_in_word(const Word& word) {
    return first_found(word, [](const WordPart& part) -> std::string {
        if (part.kind == WordPart::Kind::command && !part.prefix.empty()) return "a process substitution";
        return first_found(part.commands, bash_syntax_in);
    });
}

std::string own_bash_syntax(const ShellCommand& command) {
    using enum ShellCommand::Kind;
    if (command.has_keyword) return "the keyword `function`";
    if (command.kind == function && command.name.find_first_of("-.:") != std::string::npos) {
        return "a function with punctuation in its name";
    }
    if (command.kind == for_count) return "`for ((`";
    if (command.kind == arm && command.name != ";;") return "`" + command.name + "`";
    const auto is_parenthesis = [](const Word& word) { return bare_text(word) == "("; };
    if (command.kind == condition && std::ranges::any_of(command.words, is_parenthesis)) return "`[[`";
    for (const auto* assignments : {&command.assignments, &command.declarations}) {
        if (std::ranges::any_of(*assignments, &ShellAssignment::is_array)) return "an array";
    }
    return first_found(command.redirections, [](const Redirection& one) -> std::string {
        return has(one.operation, "<<<") ? "`<<<`" : bash_syntax_in_word(one.target);
    });
}

}  // namespace

std::string bash_syntax_in(const ShellCommand& command) {
    std::string found = own_bash_syntax(command);
    if (found.empty()) found = first_found(command.words, bash_syntax_in_word);
    return found.empty() ? first_found(command.parts, bash_syntax_in) : found;
}

std::string bash_expansion_in(const WordPart& parameter) {
    if (!parameter.index.empty()) return "an array";
    if (parameter.prefix == "!") return "`${!name}`";
    const std::string& operation = parameter.operation;
    return operation == ":" || matches("[/^,@]*", operation) ? "`${name" + operation + "…}`" : "";
}

}  // namespace imgcheck
