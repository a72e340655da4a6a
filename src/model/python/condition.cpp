#include "python/condition.hpp"

#include <algorithm>
#include <array>

#include "packages/python_version.hpp"
#include "python/outline.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t longest_condition = 80;

std::string constant_condition(bool value) { return std::string(value ? always_true : never_true); }

std::string negated_condition(const std::string& condition) {
    if (condition == undecidable) return condition;
    return is_one_of(condition, {never_true, always_true}) ? constant_condition(condition == never_true)
                                                           : condition + " !";
}

/// Without spaces, and without the underscore of `import sys as _sys`.
std::string spelling_of(Tokens tokens) {
    std::string text;
    for (const std::string_view token : tokens) text += token;
    return text.starts_with('_') && !text.starts_with("__") ? text.substr(1) : text;
}

std::optional<std::string> platform_text(Tokens tokens) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> known{
        {{"sys.platform", "linux"},
         {"os.name", "posix"},
         {"platform.system()", "Linux"},
         {"sys.implementation.name", "cpython"},
         {"platform.python_implementation()", "CPython"}}};
    const std::string text = spelling_of(tokens);
    for (const auto& [subject, value] : known) {
        if (!text.starts_with(subject)) continue;
        const std::string_view rest = std::string_view(text).substr(subject.size());
        if (rest.empty()) return std::string(value);
        if (rest == ".lower()") return lowercase(value);
        if (matches("[[]:[0-9]]", rest)) {
            return std::string(value.substr(0, parse_number(rest.substr(2, 1)).value_or(0)));
        }
    }
    return std::nullopt;
}

/// A string, the platform's name, or a list of strings in brackets.
std::optional<Strings> texts_of(Tokens tokens) {
    if (const auto text = platform_text(tokens)) return Strings{*text};
    Strings texts;
    for (const std::string_view token : tokens) {
        const auto value = string_value(token);
        if (!value && !has("()[]{},", token)) return std::nullopt;
        if (value) texts.emplace_back(*value);
    }
    return texts.empty() ? std::nullopt : std::optional(texts);
}

std::string version_comparison(Tokens left, std::string_view relation, Tokens right) {
    const std::string part(after(spelling_of(left), "sys.version_info"));
    const std::string written = spelling_of(right);
    std::string numbers = replace_all(trim(written, "(),"), ",", ".");
    const bool is_number = is_one_of(part, {"[0]", ".major", "[1]", ".minor"});
    const bool is_tuple = is_one_of(part, {"", "[:1]", "[:2]", "[0:2]", "[:3]"});
    if (numbers.empty() || numbers.find_first_not_of("0123456789.") != std::string::npos || relation == "in" ||
        !(is_number ? right.size() == 1 : is_tuple && written.starts_with('('))) {
        return std::string(undecidable);
    }
    if (is_one_of(part, {"[1]", ".minor"})) numbers.insert(0, "3.");
    char length = part.empty() ? '5' : part[part.size() - 2];
    if (is_number) length = has(numbers, ".") ? '2' : '1';
    return fmt::format("v{}{}:{}", length, relation, numbers);
}

std::string comparison_condition(Tokens left, std::string_view relation, Tokens right) {
    if (spelling_of(left).starts_with("sys.version_info")) return version_comparison(left, relation, right);
    if (relation == "!=") return negated_condition(comparison_condition(left, "==", right));
    if (relation == "in" && left.back() == "not") {
        return left.size() == 1 ? std::string(undecidable)
                                : negated_condition(comparison_condition(left.first(left.size() - 1), relation, right));
    }
    const auto first = texts_of(left);
    const auto second = texts_of(right);
    const Strings main{"__main__"};
    if (relation == "==" &&
        ((spelling_of(left) == "__name__" && second == main) || (spelling_of(right) == "__name__" && first == main))) {
        return "main";
    }
    if (!first || !second || first->size() != 1 || !is_one_of(relation, {"==", "in"})) return std::string(undecidable);
    if (relation == "==") return constant_condition(first == second);
    const bool is_list = contains(right, ",") || right.front() == "[" || right.front() == "{";
    return constant_condition(is_list ? contains(*second, first->front()) : has(second->front(), first->front()));
}

std::optional<std::string> release_comparison(Tokens left, std::string_view relation, Tokens right,
                                              const VersionVariables& variables) {
    auto subject = version_operand(left, variables);
    auto written = subject ? version_operand(right, variables) : std::nullopt;
    if (!written || subject->is_literal() == written->is_literal() || (!subject->is_parsed && !written->is_parsed) ||
        relation == "in") {
        return std::nullopt;
    }
    std::string sign(relation);
    if (subject->is_literal()) {
        std::swap(subject, written);
        if (has("<>", sign.substr(0, 1))) sign[0] = sign[0] == '<' ? '>' : '<';
    }
    return fmt::format("${}{}:{}:{}", version_mark, sign, written->text, subject->text);
}

std::string atom_condition(Tokens tokens, const VersionVariables& variables) {
    if (tokens.size() == 1) {
        if (last_part(tokens[0]) == "TYPE_CHECKING" || is_one_of(tokens[0], {"False", "0"})) {
            return constant_condition(false);
        }
        if (tokens[0] == "True" || tokens[0] == "1") return constant_condition(true);
        return is_variable_name(tokens[0]) && tokens[0] != "None" ? fmt::format("${}", tokens[0])
                                                                  : std::string(undecidable);
    }
    if (tokens.size() == 3 && tokens[1] == "(" && is_probe_name(tokens[0]) && is_variable_name(tokens[0])) {
        return fmt::format("${}{}", probe_mark, tokens[0]);
    }
    if (tokens.size() >= 4 && last_part(tokens[0]) == "find_spec" && tokens[3] == ")") {
        const std::string_view module = string_value(tokens[2]).value_or("");
        const std::string rest = spelling_of(tokens.subspan(4));
        if (is_variable_name(module) && is_one_of(rest, {"", "isnotNone", "isNone"})) {
            return fmt::format("${}{}{}", module_mark, module, rest == "isNone" ? " !" : "");
        }
    }
    for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
        if (is_one_of(tokens[at], {"==", "!=", "<", "<=", ">", ">=", "in"})) {
            if (auto release = release_comparison(tokens.first(at), tokens[at], tokens.subspan(at + 1), variables)) {
                return *release;
            }
            return comparison_condition(tokens.first(at), tokens[at], tokens.subspan(at + 1));
        }
    }
    if (spelling_of(tokens.first(1)) == "sys.platform.startswith") {
        if (const auto starts = texts_of(tokens.subspan(1))) {
            return constant_condition(std::ranges::any_of(
                *starts, [](const std::string& start) { return std::string_view("linux").starts_with(start); }));
        }
    }
    return std::string(undecidable);
}

std::string joined_condition(const std::vector<Tokens>& operands, bool is_and, const VersionVariables& variables) {
    const std::string_view decisive = is_and ? never_true : always_true;
    std::string result = constant_condition(is_and);
    for (const Tokens operand : operands) {
        std::string next = compile_condition(operand, variables);
        if (next == decisive) return next;
        if (next == result || next == constant_condition(is_and)) continue;
        result =
            result == constant_condition(is_and) ? next : fmt::format("{} {} {}", result, next, is_and ? '&' : '|');
    }
    return result;
}

Truth truth_of(bool value) { return value ? Truth::yes : Truth::no; }

/// `test` is the length of the left tuple, the relation, a colon and the right tuple.
Truth compare_version(std::string_view test, const Version& python) {
    const Version other = Version::parse(after(test, ":"));
    const std::size_t length = parse_number(test.substr(0, 1)).value_or(0);
    const std::size_t common = std::min(length, other.size());
    if (!python || length == 0) return Truth::unknown;
    auto order = python.first(std::min<std::size_t>(common, 2)) <=> other.first(std::min<std::size_t>(common, 2));
    if (std::is_eq(order) && common > 2) return Truth::unknown;  // the patch level is not known
    if (std::is_eq(order)) order = length <=> other.size();
    const std::string_view relation = before(test.substr(1), ":");
    if (relation == "!=") return truth_of(std::is_neq(order));
    if (std::is_eq(order)) return truth_of(has(relation, "="));
    return truth_of(has(relation, std::is_lt(order) ? "<" : ">"));
}

}  // namespace

std::optional<VersionOperand> version_operand(Tokens tokens, const VersionVariables& variables) {
    bool is_parsed = false;
    const auto is_call = [&] {
        return tokens.size() > 3 && tokens[1] == "(" && closing_bracket(tokens, 1) + 1 == tokens.size();
    };
    while (is_call() &&
           is_one_of(last_part(tokens[0]), {"parse", "parse_version", "Version", "LooseVersion", "NumpyVersion"})) {
        is_parsed = true;
        tokens = tokens.subspan(2, tokens.size() - 3);
        if (tokens.size() > 2 && tokens.back() == "base_version") tokens = tokens.first(tokens.size() - 2);
    }
    if (is_call() && tokens.size() == 4 && last_part(tokens[0]) == "version") {
        const std::string_view name = string_value(tokens[2]).value_or("");
        if (!name.empty() && consists_of(name, ".-")) return VersionOperand{fmt::format("={}", name), is_parsed};
    }
    if (tokens.size() != 1) return std::nullopt;
    if (const auto known = variables.find(tokens[0]); known != variables.end()) {
        return VersionOperand{known->second.text, is_parsed || known->second.is_parsed};
    }
    if (tokens[0].ends_with(".__version__") && is_name_token(tokens[0])) {
        return VersionOperand{std::string(before(tokens[0], ".__version__")), is_parsed};
    }
    const std::string_view text = string_value(tokens[0]).value_or("");
    const bool is_version = text.size() < 16 && matches("[0-9]*.*", text) && PythonVersion::parse(text);
    return is_version ? std::optional(VersionOperand{std::string(text), is_parsed}) : std::nullopt;
}

Truth compare_releases(std::string_view installed, std::string_view relation, std::string_view written) {
    const std::optional<PythonVersion> one = PythonVersion::parse(installed);
    const std::optional<PythonVersion> other = PythonVersion::parse(written);
    if (!one || !other || one->epoch != 0) return Truth::unknown;
    const auto start = [](PythonVersion version) {
        version.release.resize(3);
        return version.release;
    };
    const auto order = start(*one) <=> start(*other);
    if (std::is_neq(order)) return truth_of(relation == "!=" || has(relation, std::is_lt(order) ? "<" : ">"));
    return installed == written && is_one_of(relation, {"<", ">="}) ? truth_of(relation == ">=") : Truth::unknown;
}

std::string compile_condition(Tokens tokens, const VersionVariables& variables) {
    if (tokens.empty() || tokens.size() > longest_condition || contains(tokens, "if") || contains(tokens, "lambda")) {
        return std::string(undecidable);
    }
    for (const std::string_view word : {"or", "and"}) {
        if (!contains(tokens, word)) continue;
        if (const auto operands = split_tokens(tokens, word); operands.size() > 1) {
            return joined_condition(operands, word == "and", variables);
        }
    }
    if (tokens[0] == "not") return negated_condition(compile_condition(tokens.subspan(1), variables));
    if (tokens[0] == "(" && closing_bracket(tokens, 0) == tokens.size() - 1) {
        return compile_condition(tokens.subspan(1, tokens.size() - 2), variables);
    }
    return atom_condition(tokens, variables);
}

Truth evaluate_condition(std::string_view condition, const ConditionFacts& facts) {
    std::vector<Truth> stack;
    const auto pop = [&] {
        const Truth top = stack.empty() ? Truth::unknown : stack.back();
        if (!stack.empty()) stack.pop_back();
        return top;
    };
    for (const std::string& item : words(condition, " ")) {
        Truth value = Truth::unknown;
        if (item == "!") {
            if (const Truth operand = pop(); operand != Truth::unknown) value = truth_of(operand == Truth::no);
        } else if (item == "&" || item == "|") {
            const std::array operands{pop(), pop()};
            const Truth decisive = truth_of(item == "|");
            if (operands[0] == operands[1]) value = operands[0];
            if (contains(operands, decisive)) value = decisive;
        } else if (item == always_true || item == never_true) {
            value = truth_of(item == always_true);
        } else if (item == "main") {
            value = facts.is_main;
        } else if (item.size() > 1) {
            value = item[0] == '$' ? facts.flag(item.substr(1)) : compare_version(item.substr(1), facts.python);
        }
        stack.push_back(value);
    }
    return pop();
}

}  // namespace imgcheck
