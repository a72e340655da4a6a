// `$((…))`, as far as scripts count and compare with it. Anything else is unknown.
#include <charconv>

#include "shell/shell.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

using Number = std::optional<std::int64_t>;

Number number_in(std::string_view text) {
    text = trim(text);
    std::int32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool is_octal = text.size() > 1 && text.starts_with('0');
    return text.empty() || (error == std::errc() && end == text.data() + text.size() && !is_octal) ? Number(value)
                                                                                                   : Number();
}

Number combine(std::string_view operation, Number left, Number right) {
    // Small enough for no operation to overflow.
    const auto fits = [](Number number) { return number && *number >= INT32_MIN && *number <= INT32_MAX; };
    if (!fits(left) || !fits(right)) return std::nullopt;
    const std::int64_t a = *left;
    const std::int64_t b = *right;
    if (operation == "+") return a + b;
    if (operation == "-") return a - b;
    if (operation == "*") return a * b;
    if (operation == "/" || operation == "%") return b == 0 ? Number() : Number(operation == "/" ? a / b : a % b);
    if (operation == "&&") return a != 0 && b != 0;
    if (operation == "||") return a != 0 || b != 0;
    if (a == b) return is_one_of(operation, {"==", "<=", ">="});
    return operation == "!=" || operation.starts_with(a < b ? '<' : '>');
}

class Calculator {
public:
    using Reader = std::function<Number(const std::string& name)>;
    using Writer = std::function<void(const std::string& name, Number value)>;

    Calculator(std::string_view text, Reader read, Writer write)
        : rest_(text), read_(std::move(read)), write_(std::move(write)) {}

    Number all() {
        Number value = binary(0);
        while (take(",")) value = binary(0);
        return trim(rest_).empty() ? value : std::nullopt;
    }

private:
    bool take(std::string_view token) {
        rest_ = trim(rest_);
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    std::string take_word() {
        rest_ = trim(rest_);
        std::string word(rest_.begin(),
                         std::ranges::find_if(rest_, [](char c) { return !is_name_char(c) && c >= ' '; }));
        rest_.remove_prefix(word.size());
        return word;
    }

    Number binary(std::size_t level) {
        static const std::vector<Strings> levels{{"||"},     {"&&"},         {"==", "!="}, {"<=", ">=", "<", ">"},
                                                 {"+", "-"}, {"*", "/", "%"}};
        if (level == levels.size()) return unary();
        Number value = binary(level + 1);
        while (const std::string* operation =
                   find_first(levels[level], [&](const std::string& one) { return take(one); })) {
            value = combine(*operation, value, binary(level + 1));
        }
        return value;
    }

    Number set(const std::string& name, Number value) {
        write_(name, value);
        return value;
    }

    Number unary() {
        for (const char* step : {"++", "--"}) {
            if (!take(step)) continue;
            const std::string name = take_word();
            return set(name, combine({step, 1}, read_(name), 1));
        }
        if (take("-")) return combine("-", 0, unary());
        if (take("!")) return combine("==", 0, unary());
        if (take("(")) {
            const Number value = binary(0);
            return take(")") ? value : std::nullopt;
        }
        const std::string word = take_word();
        if (!is_variable_name(word)) return word.empty() ? std::nullopt : number_in(word);
        const Number value = read_(word);
        for (const char* step : {"++", "--"}) {
            if (take(step)) return set(word, combine({step, 1}, value, 1)) ? value : std::nullopt;
        }
        for (const char* change : {"+=", "-=", "*=", "/="}) {
            if (take(change)) return set(word, combine({change, 1}, value, binary(0)));
        }
        return !trim(rest_).starts_with("==") && take("=") ? set(word, binary(0)) : value;
    }

    std::string_view rest_;
    Reader read_;
    Writer write_;
};

}  // namespace

std::optional<std::int64_t> Shell::calculate(const std::string& expression) {
    constexpr std::size_t longest_expression = 200;
    if (expression.size() > longest_expression) return std::nullopt;
    if (trim(expression).empty()) return 0;
    context_.spend(expression.size());
    const auto read = [&](const std::string& name) { return number_in(join(values_of(name, ""), "")); };
    const auto write = [&](const std::string& name, Number value) {
        if (is_variable_name(name)) assign(name, value ? std::to_string(*value) : std::string(hidden_text));
    };
    return Calculator(expression, read, write).all();
}

Answer Shell::test_arithmetic(const Word& word) {
    const std::optional<std::int64_t> value = calculate(expand_text(word));
    return value ? answer_of(*value != 0) : Answer::maybe;
}

}  // namespace imgcheck
