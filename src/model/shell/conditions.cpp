// `test`, `[` and `[[`.
#include "shell/shell.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Evaluates `or`, `and`, `!` and parentheses around what `primary` evaluates.
template <typename Token, typename Text, typename Primary>
Answer test_logic(std::span<const Token> tokens, std::string_view either, std::string_view both, Text text_of,
                  Primary primary) {
    constexpr std::size_t most_tokens = 256;
    if (tokens.empty() || tokens.size() > most_tokens) return tokens.empty() ? Answer::no : Answer::maybe;
    const auto again = [&](std::span<const Token> some) { return test_logic(some, either, both, text_of, primary); };
    for (const std::string_view joiner : {either, both}) {
        int open = 0;
        for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
            const std::string_view text = text_of(tokens[i]);
            open += static_cast<int>(text == "(") - static_cast<int>(text == ")");
            if (i == 0 || open != 0 || text != joiner || is_one_of(text_of(tokens[i - 1]), {"!", "=", "!=", "=="})) {
                continue;
            }
            const Answer left = again(tokens.first(i));
            if (left == answer_of(joiner == either)) return left;
            const Answer right = again(tokens.subspan(i + 1));
            return joiner == either ? std::max(left, right) : std::min(left, right);
        }
    }
    const bool compares = tokens.size() == 3 && is_one_of(text_of(tokens[1]), {"=", "!=", "=="});
    if (tokens.size() > 1 && !compares && text_of(tokens.front()) == "!") return negated(again(tokens.subspan(1)));
    if (tokens.size() > 2 && !compares && text_of(tokens.front()) == "(" && text_of(tokens.back()) == ")") {
        return again(tokens.subspan(1, tokens.size() - 2));
    }
    return primary(tokens);
}

Answer compare_numbers(const std::string& relation, std::optional<std::int64_t> a, std::optional<std::int64_t> b) {
    if (!a || !b) return Answer::maybe;
    if (*a == *b) return answer_of(is_one_of(relation, {"-eq", "-le", "-ge"}));
    return answer_of(relation == "-ne" || relation.starts_with(*a < *b ? "-l" : "-g"));
}

bool is_number_relation(std::string_view word) { return is_one_of(word, {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}); }

}  // namespace

Answer Shell::test_pattern(const std::string& pattern, const std::string& text) const {
    const Answer fits = matches_pattern(pattern, text);
    if (fits != Answer::no || !state_.options.contains("nocasematch")) return fits;
    return is_known(pattern + text) ? matches_pattern(lowercase(pattern), lowercase(text)) : Answer::maybe;
}

Answer Shell::test_file(const std::string& flag, const std::string& name) {
    if (name.empty()) return Answer::no;
    const std::string path = join_path(state_.directory, name);
    const FileTree& tree = context_.tree;
    // A hidden name that was not recalled is not in the image.
    if (has(path, unknown_text) || has(path, hidden_text) || is_guess(path)) return Answer::maybe;
    const Node* node = flag == "-L" || flag == "-h" ? tree.entry(path) : tree.find(path).node;
    const bool stays = node && is_one_of(flag, {"-d", "-e", "-f", "-r"});
    if (!stays && context_.may_differ(fold_path(path))) return Answer::maybe;
    if (!node) return Answer::no;
    const auto allows = [&](Permission permission) {
        const std::string denied = denied_path(tree, path, state_.user, permission);
        return !denied.empty() && context_.is_reassigned(denied) ? Answer::maybe : answer_of(denied.empty());
    };
    if (flag == "-r") return allows(Permission::read);
    if (flag == "-w") return context_.is_read_only(path) ? Answer::no : allows(Permission::write);
    if (flag == "-x") return allows(Permission::execute);
    if (flag == "-f") return answer_of(node->is_file());
    if (flag == "-d") return answer_of(node->is_directory());
    if (flag == "-s") return answer_of(node->size > 0 || node->is_directory());
    if (flag == "-L" || flag == "-h") return answer_of(node->is_symlink());
    return flag == "-e" || flag == "-a" ? Answer::yes : Answer::maybe;
}

Answer Shell::test_operands(std::span<const std::string> words) {
    if (words.size() == 1) return negated(is_empty_text(words[0]));
    if (words.size() == 2) {
        if (words[0] == "-z") return is_empty_text(words[1]);
        if (words[0] == "-n") return negated(is_empty_text(words[1]));
        if (words[0] == "-v") {
            const Strings values = values_of(words[1], "");
            return !values.empty() && !is_known(values.front()) ? Answer::maybe : answer_of(!values.empty());
        }
        if (words[0] == "-t" || words[0] == "-o" || !is_known(words[0])) return Answer::maybe;
        if (matches("-?", words[0])) return test_file(words[0], words[1]);
    }
    if (words.size() != 3) return is_known(join({words.begin(), words.end()}, "")) ? Answer::no : Answer::maybe;
    if (words[1] == "==" && settings_.is_dash) return Answer::no;
    if (words[1] == "=" || words[1] == "==") return are_equal(words[0], words[2]);
    if (words[1] == "!=") return negated(are_equal(words[0], words[2]));
    if (!is_number_relation(words[1])) return Answer::maybe;
    const auto is_no_number = [](const std::string& word) { return is_known(word) && !parse_number(trim(word, " -")); };
    if (is_no_number(words[0]) || is_no_number(words[2])) return Answer::no;
    return compare_numbers(words[1], calculate(words[0]), calculate(words[2]));
}

Answer Shell::test_words(std::span<const std::string> words) {
    return test_logic(
        words, "-o", "-a", [](const std::string& word) { return std::string_view(word); },
        [&](std::span<const std::string> operands) { return test_operands(operands); });
}

Answer Shell::test_expression(std::span<const Word> words) {
    return test_logic(words, "||", "&&", bare_text, [&](std::span<const Word> operands) {
        const std::string relation(operands.size() == 3 ? bare_text(operands[1]) : "");
        if (is_one_of(relation, {"=", "==", "!="})) {
            const std::string text = expand_text(operands[0]);
            const Answer fits = test_pattern(expand_pattern(operands[2]), text);
            return relation == "!=" ? negated(fits) : fits;
        }
        Strings texts;
        for (const Word& operand : operands) texts.push_back(expand_text(operand));
        if (is_number_relation(relation)) return compare_numbers(relation, calculate(texts[0]), calculate(texts[2]));
        if (relation != "=~") return test_operands(texts);
        const bool is_plain = std::ranges::all_of(operands[2], &WordPart::is_quoted) || consists_of(texts[2], "/:-");
        return is_plain && is_known(texts[0] + texts[2]) ? answer_of(has(texts[0], texts[2])) : Answer::maybe;
    });
}

}  // namespace imgcheck
