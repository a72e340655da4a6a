#include "indexes/setup_script.hpp"

#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Of the string that starts the text, with its quotes.
std::size_t length_of_literal(std::string_view text, std::size_t quotes) {
    std::size_t at = quotes;
    while (at < text.size() && !text.substr(at).starts_with(text.substr(0, quotes))) at += text[at] == '\\' ? 2 : 1;
    return std::min(at + quotes, text.size());
}

}  // namespace

SetupScript::SetupScript(std::string_view source) {
    for (int depth = 0; !(source = trim(source, " \t\r\n\\")).empty();) {
        const char first = source.front();
        std::size_t length = 1;
        if (first == '#') {
            length = before(source, "\n").size();
        } else if (first == '"' || first == '\'') {
            const std::size_t quotes = source.starts_with(std::string(3, first)) ? 3 : 1;
            length = length_of_literal(source, quotes);
            const std::string text(source.substr(quotes, length - std::min(length, 2 * quotes)));
            if (depth == 0 || tokens_.empty() || !tokens_.back().is_string) tokens_.push_back({"", true, depth});
            tokens_.back().text += replace_all(text, "\\\"", "\"");
        } else {
            while (is_name_char(first) && length < source.size() && is_name_char(source[length])) ++length;
            if (has(")]}", {&first, 1})) --depth;
            tokens_.push_back({std::string(source.substr(0, length)), false, depth});
            if (has("([{", {&first, 1})) ++depth;
        }
        source.remove_prefix(length);
    }
}

bool SetupScript::is_at(std::size_t at, std::string_view text) const {
    return at < tokens_.size() && !tokens_[at].is_string && tokens_[at].text == text;
}

std::size_t SetupScript::argument_at(std::string_view keyword) const {
    std::size_t found = 0;
    bool is_in_setup = false;
    for (std::size_t at = 0; at + 2 < tokens_.size(); ++at) {
        if (is_at(at, "setup") && is_at(at + 1, "(")) is_in_setup = true;
        const bool is_keyword =
            is_at(at, keyword) && is_at(at + 1, "=") && !is_at(at + 2, "=") && tokens_[at].depth > 0;
        if (is_keyword && is_in_setup && tokens_[at].depth == 1) return at + 2;
        if (is_keyword ||
            (tokens_[at].is_string && tokens_[at].text == keyword && keyword != "name" && keyword != "version")) {
            found = at + 2;
        }
    }
    return keyword == "name" || keyword == "version" ? 0 : found;
}

Json SetupScript::argument(std::string_view keyword) const {
    constexpr int most_levels = 8;
    std::size_t at = argument_at(keyword);
    const Json value = at == 0 ? Json() : value_at(at, most_levels);
    return is_at(at, ",") || is_at(at, ")") || is_at(at, "}") ? value : Json();
}

Json SetupScript::value_at(std::size_t& at, int levels) const {
    if (at >= tokens_.size() || levels == 0) return {};
    const Token& token = tokens_[at];
    Json value;
    if (!token.is_string && is_one_of(token.text, {"[", "(", "{"})) {
        value = collection_at(at, levels - 1);
    } else {
        value = token.is_string ? Json(token.text) : variable(token.text, levels - 1);
        ++at;
    }
    if (!is_at(at, "+")) return value;
    const Json more = value_at(++at, levels - 1);
    if (!value.is_array() || !more.is_array()) return {};
    for (const Json& item : more.items()) value.push(item);
    return value;
}

Json SetupScript::collection_at(std::size_t& at, int levels) const {
    const int depth = tokens_[at].depth;
    const bool is_table = is_at(at++, "{");
    Json all = is_table ? Json(Json::Object()) : Json(Json::Array());
    while (at < tokens_.size() && tokens_[at].depth > depth) {
        const Json first = value_at(at, levels);
        const Json second = is_table && is_at(at, ":") ? value_at(++at, levels) : first;
        if (first.is_null() || second.is_null() || at >= tokens_.size()) return {};
        if (is_table) all.at(first.text()) = second;
        if (!is_table) all.push(first);
        if (!is_at(at, ",") && tokens_[at].depth > depth) return {};
        if (is_at(at, ",")) ++at;
    }
    ++at;
    return all;
}

Json SetupScript::variable(const std::string& name, int levels) const {
    Json value;
    int changes = 0;
    for (std::size_t at = 0; at < tokens_.size() && is_variable_name(name); ++at) {
        if (!is_at(at, name) || tokens_[at].depth > 0) continue;
        if (is_at(at + 1, "+") || is_at(at + 1, ".") || is_at(at + 1, "[")) return {};
        if (!is_at(at + 1, "=")) continue;
        std::size_t end = at + 2;
        value = ++changes == 1 ? value_at(end, levels) : Json();
        if (is_at(end, ".") || is_at(end, "(") || is_at(end, "%")) return {};
    }
    return value;
}

bool SetupScript::uses(const Strings& patterns) const {
    return std::ranges::any_of(tokens_,
                               [&](const Token& one) { return !one.is_string && matches_any(patterns, one.text); });
}

Strings SetupScript::strings_like(std::string_view pattern) const {
    Strings found;
    for (const Token& token : tokens_) {
        if (token.is_string && matches(pattern, token.text)) add_unique(found, token.text);
    }
    return found;
}

}  // namespace imgcheck
