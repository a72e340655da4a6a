#include "shell/kept_words.hpp"

#include <cctype>

#include "shell/marks.hpp"
#include "shell/syntax.hpp"
#include "support/lists.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view token_separators = " \t\n\x04";

bool is_common_word(std::string_view token) {
    static const Strings common = words(
        "true false yes no on off none all root base run exec serve server start launch worker lab notebook app main "
        "application activate deactivate install sync add update create shell shell.bash shell.posix shell-hook hook "
        "init completion export source eval python python3 pip infinity errexit pipefail allexport noglob nullglob "
        "nounset errtrace functrace -hwaccel cuda nvdec cuvid");
    return contains(common, token) || is_shell_name(token);
}

/// Keys and tokens are long, or keep changing between letters, capitals and digits.
bool reads_as_words(std::string_view token) {
    constexpr std::size_t longest_run = 19;
    std::size_t length = 0;
    int changes = 0;
    unsigned char last = 0;
    for (const unsigned char c : token) {
        if (std::isalnum(c) == 0) {
            length = 0;
            changes = 0;
            continue;
        }
        const bool differs =
            (std::isdigit(c) != 0) != (std::isdigit(last) != 0) || (std::isupper(c) && std::islower(last));
        if (length > 0 && differs) ++changes;
        ++length;
        if (length > longest_run || changes > 2 || (std::isdigit(c) && length > 12)) return false;
        last = c;
    }
    return true;
}

bool is_small_number(std::string_view token) {
    return token.find_first_not_of("0123456789.,:-") == std::string_view::npos &&
           std::ranges::all_of(words(token, ".,:-"), [](const std::string& part) { return part.size() <= 5; });
}

bool is_option(std::string_view token) {
    if (token.starts_with("--")) return consists_of(token, "-*") && reads_as_words(token);
    // `-pSECRET` is an option too.
    return (token.starts_with('-') || token.starts_with('+')) && token.size() <= (token.starts_with("-p") ? 2U : 5U);
}

bool is_module_and_attribute(std::string_view token) {
    const std::string_view module = before(token, ":");
    return !module.empty() && consists_of(module, ".") && reads_as_words(module) &&
           is_variable_name(before(after(token, ":"), "("));
}

std::string checksum_of(std::string_view token) {
    constexpr std::size_t longest_name = 64;
    return token.size() <= longest_name && consists_of(token, ".,+-") ? hide_word(token) : derived_from(token);
}

std::string kept_path(std::string_view token) {
    Strings entries = split(token, ":");
    for (std::string& entry : entries) {
        if (reads_as_words(entry)) continue;
        Strings names = split(entry, "/");
        for (std::string& name : names) {
            if (!is_one_of(name, {"", ".", "..", "*", "~"})) name = checksum_of(name);
        }
        entry = join(names, "/");
    }
    return join(entries, ":");
}

std::string kept_token(std::string_view token, Need need, const Strings& variables) {
    if (need == Need::nothing || has(token, "://") || !is_known(token)) return derived_from(token);
    const bool is_punctuation = token.size() <= 8 && std::ranges::none_of(token, is_name_char);
    if (is_punctuation || is_small_number(token) || is_common_word(token)) return std::string(token);
    if (const std::string_view name = before(token, "="); has(token, "=") && consists_of(name, "-")) {
        const std::string_view value = after(token, "=");
        Need of_value = matches_any(variables, name) ? Need::spelling : need;
        if (may_name_secret(name) || has(value, "=")) of_value = Need::nothing;
        const std::string kept = reads_as_words(name) ? std::string(name) : std::string(hidden_text);
        return kept + "=" + (value.empty() ? "" : kept_token(value, of_value, variables));
    }
    if (has(token, "/") && !matches("*:*@*", token)) return kept_path(token);
    static const Strings shapes{"*.py",         "*.[aw]sgi", "*.conf", "*.sh", "*.env",   "*.so",   "*.so.*",
                                "python[23].*", "%s*",       "[*]*",   "*[*]", "*_nvenc", "*_cuvid"};
    const bool is_wanted = need == Need::spelling || matches_any(shapes, token) || matches_any(variables, token);
    if (is_option(token) || (is_wanted && reads_as_words(token))) return std::string(token);
    if (token.starts_with('-')) return "-" + checksum_of(token.substr(1));
    if (is_module_and_attribute(token)) {
        // It may as well be a user and a password, and only the module is needed.
        const std::string_view attribute = after(token, ":");
        return std::string(before(token, ":")) + ":" + std::string(is_common_word(attribute) ? attribute : hidden_text);
    }
    return checksum_of(token);
}

}  // namespace

std::string kept_text(std::string_view text, Need need, const Strings& variables) {
    std::string kept;
    for (std::string_view previous; !text.empty();) {
        const std::string_view token = text.substr(0, text.find_first_of(token_separators));
        const Need own = need == Need::argument && names_module(previous, token) ? Need::spelling : need;
        kept += token.empty() ? std::string(1, text.front()) : kept_token(token, own, variables);
        if (!token.empty()) previous = token;
        if (need == Need::argument && introduces_secret(token)) need = Need::nothing;
        text.remove_prefix(std::max<std::size_t>(token.size(), 1));
    }
    return kept;
}

std::string shown_command(std::string_view word) {
    const std::size_t end = word.find_first_of(" \t\n=:@?;&|");
    const std::string_view name = word.substr(0, end);
    if (!has(name, "/") && !reads_as_words(name)) return "…";
    return std::string(word.substr(0, end == std::string_view::npos ? end : end + 1)) + (name == word ? "" : "…");
}

bool names_module(std::string_view option, std::string_view value) {
    return is_one_of(option, {"-m", "--module", "-A", "--app"}) && consists_of(value, ".:");
}

bool may_name_secret(std::string_view name) {
    static const Strings more{"pass", "*[_-]pass", "pw", "*[_-]pw", "*[_-]pin"};
    return is_secret_name(name) || matches_any(more, lowercase(name));
}

bool introduces_secret(std::string_view word) {
    return consists_of(word, ":-") && (may_name_secret(word) || is_one_of(lowercase(word), {"login", "bearer"}));
}

}  // namespace imgcheck
