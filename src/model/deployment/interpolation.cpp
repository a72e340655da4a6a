#include "deployment/interpolation.hpp"

#include "shell/marks.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

std::size_t name_length(std::string_view text) {
    if (text.empty() || is_digit(text.front())) return 0;
    return static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_char) - text.begin());
}

/// The position of the brace that closes the one at the start of `text`.
std::size_t closing_brace(std::string_view text, const Place& place) {
    constexpr int deepest = 20;
    int depth = 0;
    for (std::size_t at = 0; at < text.size() && depth <= deepest; ++at) {
        if (text[at] == '{') ++depth;
        if (text[at] == '}' && --depth == 0) return at;
    }
    fail("{}: line {}: a `${{` is not closed", place.file, place.line);
}

/// `expression` is what stands between the braces.
std::string substitute(std::string_view expression, const Environment& values, const Place& place) {
    const std::string_view name = expression.substr(0, name_length(expression));
    std::string_view rest = expression.substr(name.size());
    const bool needs_text = rest.starts_with(':');
    if (needs_text) rest.remove_prefix(1);
    if (name.empty() || (rest.empty() ? needs_text : !has("-+?", rest.substr(0, 1)))) {
        fail("{}: line {}: compose has no such form of `${{…}}`; write `$$` for a dollar sign", place.file, place.line);
    }
    const bool has_value = needs_text ? !values.get(name).empty() : values.is_set(name);
    if (rest.starts_with('+')) return has_value ? interpolate(rest.substr(1), values, place) : "";
    if (has_value) return values.get(name);
    return rest.starts_with('-') ? interpolate(rest.substr(1), values, place) : std::string(unknown_text);
}

}  // namespace

std::string interpolate(std::string_view text, const Environment& values, const Place& place) {
    std::string out;
    while (has(text, "$")) {
        out += before(text, "$");
        text = after(text, "$");
        if (text.starts_with('{')) {
            const std::size_t close = closing_brace(text, place);
            out += substitute(text.substr(1, close - 1), values, place);
            text.remove_prefix(close + 1);
        } else if (const std::size_t length = name_length(text); length > 0) {
            out += substitute(text.substr(0, length), values, place);
            text.remove_prefix(length);
        } else {
            out += '$';
            if (text.starts_with('$')) text.remove_prefix(1);
        }
        check_length(out, place);
    }
    return out.append(text);
}

void check_length(std::string_view value, const Place& place) {
    constexpr std::size_t longest = 128 << 10;
    if (value.size() > longest) fail("{}: line {}: the value is longer than Linux allows", place.file, place.line);
}

}  // namespace imgcheck
