#include "dockerfile/expansion.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr int deepest_reference = 64;
constexpr std::size_t longest_expansion = 1 << 20;
/// Pattern operators try every part of a value.
constexpr std::size_t longest_pattern_subject = 1024;

bool is_reference_char(char c) { return is_name_char(c) || static_cast<unsigned char>(c) >= 0x80; }

std::string without_affix(std::string_view value, std::string_view pattern, bool at_end, bool longest) {
    for (std::size_t step = 0; step <= value.size(); ++step) {
        const std::size_t length = longest ? value.size() - step : step;
        if (at_end && matches(pattern, value.substr(value.size() - length))) {
            return std::string(value.substr(0, value.size() - length));
        }
        if (!at_end && matches(pattern, value.substr(0, length))) return std::string(value.substr(length));
    }
    return std::string(value);
}

std::string with_replacement(std::string_view value, std::string_view pattern, const std::string& replacement,
                             bool everywhere) {
    std::string out;
    for (bool is_done = false; !value.empty();) {
        std::size_t length = is_done ? 0 : value.size();
        while (length > 0 && !matches(pattern, value.substr(0, length))) --length;
        out += length > 0 ? replacement : value.substr(0, 1);
        is_done = is_done || (length > 0 && !everywhere);
        value.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return out;
}

class Expander {
public:
    Expander(std::string_view text, const VariableLookup& lookup, char escape)
        : rest_(text), lookup_(lookup), escape_(escape) {}

    /// Reads up to and past `stop`, or to the end if that is 0. A pattern keeps its escapes.
    Expansion until(char stop, bool is_pattern = false) {
        if (++depth_ > deepest_reference) fail("references nest too deeply");
        Expansion out;
        bool in_word = false;
        const auto add = [&](const std::string& text, bool splits) {
            out.text += text;
            if (out.text.size() > longest_expansion) fail("a value is too long");
            for (const char c : text) {
                const bool is_space = splits && (c == ' ' || c == '\t');
                if (!is_space && !in_word) out.words.emplace_back();
                if (!is_space) out.words.back() += c;
                in_word = !is_space;
            }
        };
        while (!rest_.empty() && (stop == 0 || rest_.front() != stop)) {
            const char c = take();
            if (c == '\'' || c == '"') {
                add(c == '"' ? double_quoted() : single_quoted(), false);
            } else if (c == escape_) {
                if (!rest_.empty()) add((is_pattern ? "\\" : "") + std::string(1, take()), false);
            } else {
                add(c == '$' ? reference() : std::string(1, c), true);
            }
        }
        if (stop != 0 && !accept(stop)) fail("a `{}` is missing", stop);
        --depth_;
        return out;
    }

private:
    char take() {
        const char c = rest_.front();
        rest_.remove_prefix(1);
        return c;
    }

    bool accept(char c) { return rest_.starts_with(c) && take() == c; }

    std::string single_quoted() {
        if (!has(rest_, "'")) fail("a quote is not closed");
        std::string text(before(rest_, "'"));
        rest_ = after(rest_, "'");
        return text;
    }

    std::string double_quoted() {
        std::string text;
        while (!accept('"')) {
            if (rest_.empty() || text.size() > longest_expansion) fail("a quote is not closed");
            const char c = take();
            const bool protects =
                c == escape_ && (rest_.starts_with('"') || rest_.starts_with('$') || rest_.starts_with(escape_));
            text += c == '$' ? reference() : std::string(1, protects ? take() : c);
        }
        return text;
    }

    std::string name() {
        if (!rest_.empty() && has("@*#?-$!", rest_.substr(0, 1))) return {take()};
        const bool is_number = !rest_.empty() && is_digit(rest_.front());
        std::string text;
        while (!rest_.empty() && (is_number ? is_digit(rest_.front()) : is_reference_char(rest_.front()))) {
            text += take();
        }
        return text;
    }

    std::string reference() {
        const bool is_braced = accept('{');
        const std::string variable = name();
        if (!is_braced) return variable.empty() ? "$" : lookup_(variable).value_or("");
        if (variable.empty() || rest_.empty()) fail("`${{` needs a name and a `}}`");
        const std::optional<std::string> value = lookup_(variable);
        if (accept('}')) return value.value_or("");
        const bool has_colon = accept(':');
        const char operation = rest_.empty() ? '}' : take();
        if (!has_colon && has("#%/", {&operation, 1})) return apply_pattern(value.value_or(""), operation);
        if (!has("-+?", {&operation, 1})) fail("`${{{}…}}` has an unknown operator", variable);
        std::string word = until('}').text;
        const bool counts_as_set = value && !(has_colon && value->empty());
        if (operation == '+') return counts_as_set ? word : "";
        if (operation == '?' && !counts_as_set) fail("{} must be set", variable);
        return counts_as_set ? *value : word;
    }

    std::string apply_pattern(const std::string& value, char operation) {
        const bool is_doubled = accept(operation);
        const std::string pattern = replace_all(until(operation == '/' ? '/' : '}', true).text, "[", "\\[");
        if (value.size() > longest_pattern_subject || pattern.size() > 256) fail("a value is too long for a pattern");
        if (operation == '/') return with_replacement(value, pattern, until('}').text, is_doubled);
        return without_affix(value, pattern, operation == '%', is_doubled);
    }

    std::string_view rest_;
    const VariableLookup& lookup_;
    char escape_;
    int depth_ = 0;
};

}  // namespace

Expansion expand(std::string_view text, const VariableLookup& lookup, char escape) {
    return Expander(text, lookup, escape).until(0);
}

std::size_t find_name(std::string_view text, std::string_view name, std::size_t from) {
    for (std::size_t at = text.find(name, from); at != std::string_view::npos; at = text.find(name, at + 1)) {
        const std::size_t end = at + name.size();
        if ((at == 0 || !is_name_char(text[at - 1])) && (end == text.size() || !is_name_char(text[end]))) return at;
    }
    return std::string_view::npos;
}

std::string escape_in_quotes(std::string_view text, char escape) {
    if (printable(text) != text) {
        fail("`{}` cannot be written in a Dockerfile: it has a line break or a control character", printable(text));
    }
    std::string out;
    for (const char c : text) {
        if (c == '"' || c == '$' || c == escape) out += escape;
        out += c;
    }
    return out;
}

std::string dockerfile_word(std::string_view text, char escape) {
    return is_plain_word(text) ? std::string(text) : '"' + escape_in_quotes(text, escape) + '"';
}

}  // namespace imgcheck
