#include "shell/script_text.hpp"

#include "shell/kept_words.hpp"
#include "shell/marks.hpp"
#include "shell/syntax.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

bool mentions_secret(const Word& word) {
    return std::ranges::any_of(word, [](const WordPart& part) {
        return part.kind == WordPart::Kind::parameter && may_name_secret(part.text);
    });
}

bool is_test_command(std::string_view name) { return is_one_of(name, {"[", "[[", "test"}); }

/// Whether the words of this command are the shell's own business: names of variables, options and files.
bool spells_arguments(std::string_view name) {
    return is_declaration_command(name) || is_one_of(name, {"source", ".", "cd", "pushd", "unset", "shopt", "read",
                                                            "let", "getopts", "type", "which", "hash", "unalias"});
}

class ScriptReducer {
public:
    explicit ScriptReducer(const Strings& variables) : variables_(variables) {}

    void reduce(ShellCommand& command) {
        using enum ShellCommand::Kind;
        for (ShellAssignment& one : command.assignments) reduce(one);
        for (ShellAssignment& one : command.declarations) reduce(one);
        for (Redirection& one : command.redirections) {
            reduce(one.target, has(one.operation, "<<<") ? Need::nothing : Need::argument);
        }
        if (command.kind == function) command.name = kept_text(command.name, Need::spelling, variables_);
        if (command.kind == simple || command.kind == condition) {
            reduce_arguments(command.words, command.kind == condition ? "[[" : "");
        } else if (command.kind != arm) {
            const bool counts = command.kind == arithmetic || command.kind == for_count;
            for (Word& word : command.words) counts ? reduce_expression(word) : reduce(word, Need::argument);
        }
        for (ShellCommand& part : command.parts) {
            if (part.kind == arm) {
                for (Word& pattern : part.words) reduce(pattern, need_beside(command.words));
            }
            reduce(part);
        }
    }

private:
    static Need need_beside(const std::vector<Word>& words) {
        return std::ranges::any_of(words, mentions_secret) ? Need::nothing : Need::argument;
    }

    Need need_of_variable(const std::string& name, Need otherwise) const {
        if (may_name_secret(name)) return Need::nothing;
        return name == "IFS" || matches_any(variables_, name) ? Need::spelling : otherwise;
    }

    void reduce(ShellAssignment& assignment) {
        for (Word& index : assignment.index) reduce(index, Need::argument);
        const Need need = need_of_variable(assignment.name, Need::argument);
        if (assignment.is_array && need == Need::argument) return reduce_arguments(assignment.values, "array");
        for (Word& value : assignment.values) reduce(value, need);
    }

    void reduce(Word& word, Need need) {
        for (WordPart& part : word) {
            if (part.kind != WordPart::Kind::text) {
                reduce_expansion(part, need);
                continue;
            }
            const bool introduces = need == Need::argument && introduces_secret(trim(before(part.text, "=")));
            part.text = kept_text(part.text, need, variables_);
            if (introduces) need = Need::nothing;
        }
    }

    void reduce_expansion(WordPart& part, Need need) {
        for (ShellCommand& command : part.commands) {
            if (need == Need::nothing) {
                command = {.words = {word_of("echo"), word_of(std::string(unknown_text))}};
            } else {
                reduce(command);
            }
        }
        for (Word& index : part.index) reduce_expression(index);
        const bool is_default = !part.operation.empty() && has("-=+?", {&part.operation.back(), 1});
        for (Word& operand : part.operands) {
            if (part.kind == WordPart::Kind::arithmetic || part.operation == ":") {
                reduce_expression(operand);
            } else if (need == Need::nothing || part.operation.ends_with('?')) {
                reduce(operand, Need::nothing);
            } else {
                // What a default value is for is better told by its variable than by where it stands.
                const bool is_path = need == Need::spelling && has(literal_of(operand).value_or("/"), "/");
                reduce(operand, need_of_variable(part.text, is_default && !is_path ? Need::argument : Need::spelling));
            }
        }
    }

    /// Operators stay as they are, so that the parentheses still pair.
    void reduce_expression(Word& word) {
        for (WordPart& part : word) {
            if (part.kind != WordPart::Kind::text) {
                reduce_expansion(part, Need::argument);
                continue;
            }
            std::string kept;
            for (std::string_view rest = part.text; !rest.empty();) {
                const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_char));
                kept += name.empty() ? std::string(1, rest.front()) : kept_text(name, Need::spelling, variables_);
                rest.remove_prefix(std::max<std::size_t>(name.size(), 1));
            }
            part.text = std::move(kept);
        }
    }

    /// The words of a command, whose name is the first unless it is given.
    void reduce_arguments(std::vector<Word>& words, std::string name) {
        const bool is_test = is_test_command(name.empty() && !words.empty() ? bare_text(words[0]) : name);
        Need usual = is_test ? need_beside(words) : Need::argument;
        std::string previous;
        bool runs_scripts = false;
        for (Word& word : words) {
            const std::string text = literal_of(word).value_or("");
            if (name.empty()) {
                reduce(word, Need::spelling);
                name = is_one_of(text, {"exec", "command", "builtin"}) || text.starts_with('-') ? "" : base_name(text);
                if (text.empty()) name = unknown_text;
                if (!name.empty() && may_name_secret(name) && !name.starts_with("ssh")) usual = Need::nothing;
            } else if (is_test &&
                       (matches("-[a-z]", text) || matches("-[a-z][a-z]", text) ||
                        is_one_of(text, {"=", "==", "!=", "=~", "!", "&&", "||", "(", ")", "<", ">", "]"}))) {
                // An operator.
            } else if (name == "eval" || (runs_scripts && (matches("-*c", previous) || previous == "--command"))) {
                reduce_inner_script(word, name == "eval" && previous != "eval");
            } else {
                reduce(word, is_test ? usual : need_after(name, previous, text, usual));
            }
            runs_scripts = runs_scripts || is_shell_name(base_name(text)) || is_one_of(text, {"su", "runuser"});
            if (!is_test && !text.starts_with('-') && &word != &words.front() && introduces_secret(text)) {
                usual = Need::nothing;
            }
            previous = text;
        }
    }

    static Need need_after(const std::string& command, const std::string& previous, const std::string& text,
                           Need usual) {
        if (spells_arguments(command) && !has(text, "=")) return Need::spelling;
        if (usual == Need::nothing || text.starts_with('-')) return usual;
        const bool may_be_path = text.empty() || text.starts_with('/') || text.starts_with('.');
        if (previous.starts_with('-') && (introduces_secret(previous) || (previous == "-p" && !may_be_path))) {
            return Need::nothing;
        }
        if (has(text, ":") && is_one_of(previous, {"-u", "--user"})) return Need::nothing;
        return names_module(previous, text) || (command == "printf" && previous == "-v") ? Need::spelling : usual;
    }

    /// The argument of `eval` or `sh -c` is reduced as a script, around whatever the outer shell puts into it.
    void reduce_inner_script(Word& word, bool is_argument) {
        constexpr int deepest = 4;
        std::string source;
        Word expansions;
        for (WordPart& part : word) {
            source += part.kind == WordPart::Kind::text ? part.text : std::string(1, placeholder_mark);
            if (part.kind == WordPart::Kind::text) continue;
            reduce_expansion(part, Need::argument);
            expansions.push_back(std::move(part));
        }
        // The later words of `eval` are arguments, not commands.
        ShellCommand script = parse_shell(is_argument && !has(source, "=") ? ": " + source : source);
        if (++depth_ > deepest) script = {ShellCommand::Kind::unreadable};
        reduce(script);
        --depth_;
        std::string printed(trim(print_shell(script)));
        if (is_argument && printed.starts_with(": ")) printed.erase(0, 2);
        const Strings pieces = split(printed, {&placeholder_mark, 1});
        word = word_of(pieces.empty() ? "" : pieces.front(), true);
        if (std::max<std::size_t>(pieces.size(), 1) != expansions.size() + 1) word = word_of(derived_from(source));
        for (std::size_t i = 0; pieces.size() == expansions.size() + 1 && i < expansions.size(); ++i) {
            word.push_back(std::move(expansions[i]));
            word.push_back({.is_quoted = true, .text = pieces[i + 1]});
        }
    }

    const Strings& variables_;
    int depth_ = 0;
};

constexpr std::string_view harmful_ends_note = "#crlf\n";
constexpr std::string_view fatal_ends_note = "#CRLF\n";

/// A comment that tells what the script's line endings do, if anything.
std::string_view note_on_line_ends(std::string_view source, const ShellCommand& script) {
    if (!has(source, "\r\n") || script.parts.empty()) return {};
    const ShellCommand as_read = parse_shell(replace_all(source, "\r", "^"));
    if (print_shell(as_read) == replace_all(print_shell(script), "\r", "^")) return {};
    const auto is_cut = [](const ShellCommand& one) { return one.parts.back().kind == ShellCommand::Kind::unreadable; };
    if (as_read.parts.empty() || is_cut(script)) return harmful_ends_note;
    if (is_cut(as_read)) return fatal_ends_note;
    // No file has such a name.
    const auto last = std::ranges::find_if(as_read.parts.rbegin(), as_read.parts.rend(),
                                           [](const ShellCommand& one) { return trim(print_shell(one)) != "^"; });
    if (last == as_read.parts.rend()) return harmful_ends_note;
    Strings line = words(print_shell(*last));
    std::erase(line, "exec");
    const bool ends_in_name = last->kind == ShellCommand::Kind::simple && last->assignments.empty() && !line.empty() &&
                              line.back().ends_with('^') &&
                              (line.size() == 1 || matches_any({"*.py^", "*.sh^"}, line.back()));
    return ends_in_name ? fatal_ends_note : harmful_ends_note;
}

}  // namespace

LineEnds line_ends_of(std::string_view kept) {
    const std::string_view rest = kept.starts_with("#!") ? after(kept, "\n") : kept;
    if (rest.starts_with(fatal_ends_note)) return LineEnds::fatal;
    return rest.starts_with(harmful_ends_note) ? LineEnds::harmful : LineEnds::harmless;
}

std::string reduce_shell_script(std::string_view source, const Strings& variables) {
    ShellCommand script = parse_shell(source);
    const std::string note(note_on_line_ends(source, script));
    ScriptReducer(variables).reduce(script);
    return (source.starts_with("#!") ? reduce_interpreter_line(source) : "") + note + print_shell(script);
}

std::string reduce_interpreter_line(std::string_view source) {
    constexpr std::size_t longest_line = 256;  // the kernel reads no more
    const std::string_view line = before(source.substr(0, longest_line), "\n");
    Strings kept = words(line.substr(2));
    bool names_program = true;
    for (std::string& word : kept) {
        if (&word != &kept.front()) word = kept_text(word, names_program ? Need::spelling : Need::argument, {});
        names_program = names_program && (base_name(word) == "env" || word.starts_with('-'));
    }
    return "#!" + join(kept, " ") + (line.ends_with('\r') ? "\r\n" : "\n");
}

}  // namespace imgcheck
