#include "python/path_expression.hpp"

#include "python/outline.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using PathValue = std::optional<std::string>;

constexpr std::size_t longest_path_expression = 64;
constexpr std::size_t longest_path_value = 256;

PathValue joined_path(const std::vector<Tokens>& parts, const PathVariables& variables) {
    std::string path;
    for (const Tokens part : parts) {
        const PathValue next = path_value(part, variables);
        if (!next) return std::nullopt;
        path = path.empty() || next->starts_with(own_file) ? *next : join_path(path, *next);
    }
    return path;
}

/// Applies what follows a value, as in `.resolve().parents[1]`.
PathValue with_attributes(PathValue path, std::string_view attributes, Tokens rest) {
    std::string text(attributes);
    for (const std::string_view token : rest) text += token;
    for (const std::string& attribute : words(text, ".")) {
        if (!path || is_one_of(attribute, {"resolve()", "absolute()", "as_posix()"})) continue;
        if (attribute != "parent" && !matches("parents[[][0-9]]", attribute)) return std::nullopt;
        const std::uint64_t levels = parse_number(trim(after(attribute, "["), "]")).value_or(0) + 1;
        for (std::uint64_t level = 0; level < levels; ++level) *path += "/..";
    }
    return path;
}

PathValue called_path(Tokens tokens, const PathVariables& variables) {
    const std::string_view function = last_part(tokens[0]);
    const std::size_t close = closing_bracket(tokens, 1);
    const bool is_known =
        is_one_of(function, {"dirname", "abspath", "realpath", "normpath", "join", "Path", "str", "getcwd", "cwd"});
    if (!is_known || close == tokens.size()) return std::nullopt;
    PathValue path = close == 2 ? "." : joined_path(split_tokens(tokens.subspan(2, close - 2), ","), variables);
    if (path && function == "dirname") *path += "/..";
    return with_attributes(path, "", tokens.subspan(close + 1));
}

PathValue unchecked_path(Tokens tokens, const PathVariables& variables) {
    if (const auto parts = split_tokens(tokens, "/"); parts.size() > 1) return joined_path(parts, variables);
    if (const auto literal = string_value(tokens[0])) {
        const bool is_plain = tokens.size() == 1 && consists_of(*literal, "/.-");
        return is_plain ? PathValue(literal->empty() ? "." : *literal) : std::nullopt;
    }
    const std::string_view name = before(tokens[0], ".");
    if (const auto known = variables.find(name); known != variables.end()) {
        return with_attributes(known->second, after(tokens[0], "."), tokens.subspan(1));
    }
    if (tokens.size() == 1 && tokens[0] == "__file__") return std::string(own_file);
    return tokens.size() > 2 && tokens[1] == "(" ? called_path(tokens, variables) : std::nullopt;
}

}  // namespace

PathValue path_value(Tokens tokens, const PathVariables& variables) {
    if (tokens.empty() || tokens.size() > longest_path_expression) return std::nullopt;
    PathValue path = unchecked_path(tokens, variables);
    return path && path->size() <= longest_path_value ? path : std::nullopt;
}

}  // namespace imgcheck
