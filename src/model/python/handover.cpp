#include "python/handover.hpp"

#include <set>

#include "python/outline.hpp"
#include "python/source_lines.hpp"
#include "shell/marks.hpp"
#include "shell/script_text.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

/// What stands between the brackets, if the tokens from `open` on are just one pair of them.
std::optional<Tokens> bracketed(Tokens tokens, std::size_t open) {
    const bool is_pair = tokens.size() > open + 1 && is_one_of(tokens[open], {"(", "["}) &&
                         closing_bracket(tokens, open) == tokens.size() - 1;
    return is_pair ? std::optional(tokens.subspan(open + 1, tokens.size() - open - 2)) : std::nullopt;
}

/// The name of an environment variable, or nothing.
std::string variable_in(Tokens tokens) {
    const std::string_view name = tokens.size() == 1 ? string_value(tokens[0]).value_or("") : "";
    return std::string(is_variable_name(name) ? name : "");
}

class ShellTranslator {
public:
    explicit ShellTranslator(std::string_view source) : lines_(source, unmarked_) {}

    /// The statements that are indented by more than this.
    std::string block(int indent) {
        constexpr int deepest = 20;
        std::string text = ":\n";
        for (++depth_; lines_.peek().indent > indent;) {
            const SourceLine line = lines_.take();
            if (depth_ < deepest) text += (line.is_header ? compound(line) : statement(tokens_in(line))) + "\n";
        }
        --depth_;
        return text;
    }

private:
    static std::vector<std::string_view> tokens_in(const SourceLine& line) {
        constexpr std::size_t most_tokens = 200;
        std::vector<std::string_view> tokens;
        tokenize_python(line.text, tokens);
        tokens.resize(std::clamp<std::size_t>(tokens.size(), 1, most_tokens));
        return tokens;
    }

    std::string compound(const SourceLine& header) {
        const auto tokens = tokens_in(header);
        if (header.first_word == "def" && tokens.size() > 1 && is_variable_name(tokens[1])) {
            for (const std::string_view parameter : tokens) names_.erase(std::string(parameter));
            functions_.emplace(tokens[1]);
            return fmt::format("py_{}() {{ {} }}", tokens[1], block(header.indent));
        }
        const bool is_choice = header.first_word == "if";
        std::string text = fmt::format("if {}; then ", condition(is_choice ? Tokens(tokens).subspan(1) : Tokens()));
        text += block(header.indent);
        while (is_choice && lines_.peek().indent == header.indent &&
               is_one_of(lines_.peek().first_word, {"elif", "else"})) {
            const auto next = tokens_in(lines_.take());
            text += next[0] == "else" ? "else " : fmt::format("elif {}; then ", condition(Tokens(next).subspan(1)));
            text += block(header.indent);
        }
        return text + "fi";
    }

    std::string condition(Tokens tokens) const {
        if (!contains(tokens, "and") && !contains(tokens, "or") && !tokens.empty()) {
            if (tokens.size() == 3 && tokens[0] == "__name__" && tokens[1] == "==") return "true";
            if (tokens[0] == "not") return "! " + condition(tokens.subspan(1));
            const std::string variable = variable_in(tokens.first(1));
            if (tokens.size() == 3 && tokens[1] == "in" && tokens[2] == "os.environ" && !variable.empty()) {
                return fmt::format(R"([ -n "${{{}+1}}" ])", variable);
            }
            for (const char* relation : {"==", "!="}) {
                const auto sides = split_tokens(tokens, relation);
                if (sides.size() == 2) return fmt::format("[ {} {} {} ]", word(sides[0]), relation, word(sides[1]));
            }
        }
        return fmt::format("[ -n {} ]", word(tokens));
    }

    std::string word(Tokens tokens) const {
        std::string text;
        for (const Tokens term : split_tokens(tokens, "+")) text += single_word(term);
        return text.empty() ? unknown_ : text;
    }

    std::string single_word(Tokens tokens) const {
        if (tokens.empty()) return unknown_;
        const std::string head(tokens[0]);
        if (tokens.size() == 1) {
            if (const auto text = string_value(head)) return shell_quote(*text);
            if (head == "sys.executable") return fmt::format("\"${}\"", interpreter_variable);
            return names_.contains(head) ? fmt::format("\"$py_{}\"", head) : unknown_;
        }
        const auto arguments = split_tokens(bracketed(tokens, 1).value_or(Tokens()), ",");
        if (arguments.empty() || arguments[0].size() != 1) return unknown_;
        const std::string variable = variable_in(arguments[0]);
        if (is_one_of(head, {"os.environ", "os.environ.get", "os.getenv"}) && !variable.empty()) {
            return arguments.size() == 1 ? "\"$" + variable + "\""
                                         : fmt::format("\"${{{}-{}}}\"", variable, fallback(arguments[1]));
        }
        if (!parse_number(arguments[0][0]) || tokens[1] != "[") return unknown_;
        if (head == "sys.argv") return fmt::format("\"${{{}}}\"", arguments[0][0]);
        return names_.contains(head) ? fmt::format("\"${{py_{}[{}]}}\"", head, arguments[0][0]) : unknown_;
    }

    static std::string_view fallback(Tokens tokens) {
        const auto text = tokens.size() == 1 ? string_value(tokens[0]) : std::nullopt;
        return text && consists_of(*text, "/.:-") ? *text : unknown_text;
    }

    /// Nothing unless it is surely a list.
    std::optional<std::string> list(Tokens tokens) const {
        std::string text;
        bool is_list = false;
        for (const Tokens term : split_tokens(tokens, "+")) {
            const std::optional<std::string> items = single_list(term);
            is_list = is_list || items.has_value();
            text += " " + items.value_or(unknown_);
        }
        return is_list ? std::optional(text) : std::nullopt;
    }

    std::optional<std::string> single_list(Tokens tokens) const {
        if (tokens.empty()) return std::nullopt;
        if (const auto inner = bracketed(tokens, 0); inner && (tokens[0] == "[" || contains(*inner, ","))) {
            return contains(*inner, "for") ? unknown_ : items(split_tokens(*inner, ","));
        }
        if (tokens[0] == "sys.argv" && tokens.size() == 1) return R"("$0" "$@")";
        if (tokens[0] == "sys.argv" && tokens.size() == 5 && parse_number(tokens[2]) && tokens[3] == ":") {
            return fmt::format("\"${{@:{}}}\"", tokens[2]);
        }
        if (const auto inner = bracketed(tokens, 1); inner && tokens[0] == "shlex.split") {
            const std::string text = word(*inner);
            return text.starts_with('"') ? replace_all(text, "\"", "") : unknown_;
        }
        const bool is_named = tokens.size() == 1 && lists_.contains(std::string(tokens[0]));
        return is_named ? std::optional(fmt::format("\"${{py_{}[@]}}\"", tokens[0])) : std::nullopt;
    }

    std::string items(std::span<const Tokens> all) const {
        std::string text;
        for (const Tokens item : all) {
            if (!item.empty()) text += " " + (item[0] == "*" ? list(item.subspan(1)).value_or(unknown_) : word(item));
        }
        return text;
    }

    std::string statement(Tokens tokens) {
        const std::string head(tokens[0]);
        std::string text;
        for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
            if (tokens[at + 1] == "(" && functions_.contains(std::string(tokens[at]))) {
                text += fmt::format("py_{}; ", tokens[at]);
            }
        }
        if (head == "return") return text + "return";
        if (const auto inner = bracketed(tokens, 1); inner && tokens[1] == "(") return text + call(head, *inner);
        if (head == "os.environ" && tokens.size() > 5 && tokens[4] == "=") {
            const std::string variable = variable_in(tokens.subspan(2, 1));
            return text +
                   (variable.empty() ? "eval " + unknown_ : "export " + variable + "=" + word(tokens.subspan(5)));
        }
        if (!is_variable_name(head) || tokens.size() < 3 || is_one_of(head, {"import", "from"})) return text + ":";
        const bool adds = tokens[1] == "+=";
        const Tokens value = adds || tokens[1] == "=" ? tokens.subspan(2) : Tokens();
        std::optional<std::string> many = list(value);
        if (adds && lists_.contains(head)) many = many.value_or(unknown_);
        text += fmt::format("py_{}{}={}", head, adds ? "+" : "", many ? "(" + *many + ")" : "(" + word(value) + ")");
        names_.insert(head);
        if (many) lists_.insert(head);
        return text;
    }

    std::string call(const std::string& name, Tokens inner) const {
        const std::string owner(before(name, "."));
        const std::string_view function = last_part(name);
        std::vector<Tokens> arguments = split_tokens(inner, ",");
        if (lists_.contains(owner)) {
            if (function == "append") return fmt::format("py_{}+=({})", owner, word(inner));
            return fmt::format("py_{}{}=({})", owner, function == "extend" ? "+" : "",
                               function == "extend" ? list(inner).value_or(unknown_) : unknown_);
        }
        if (name == "os.chdir") return "cd " + word(inner);
        if (matches_any({"os.environ.[!g]*", "os.putenv", "*load_dotenv"}, name)) return "eval " + unknown_;
        std::erase_if(arguments, [](Tokens one) { return one.empty(); });
        if (!replaces_process(function) || arguments.size() < 2) return ":";
        std::string text;
        if (function.ends_with('e')) {
            if (arguments.back().size() != 1 || arguments.back()[0] != "os.environ") text = "eval " + unknown_ + "; ";
            arguments.pop_back();
        }
        const std::string given = function.starts_with("execl")
                                      ? items(std::span(arguments).subspan(1))
                                      : list(arguments.back()).value_or(unknown_ + " " + unknown_);
        return text + fmt::format(R"(py_=({}); exec {} "${{py_[@]:1}}")", given, word(arguments[0]));
    }

    const std::string unknown_{unknown_text};
    const MarkedNames unmarked_{Strings()};
    SourceLines lines_;
    std::set<std::string> names_;
    std::set<std::string> lists_;
    std::set<std::string> functions_;
    int depth_ = 0;
};

}  // namespace

std::string translate_handover(std::string_view source) {
    return reduce_shell_script(ShellTranslator(source).block(-1), {"LD_*", "*PATH", "CUDA*"});
}

}  // namespace imgcheck
