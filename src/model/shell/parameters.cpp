// `$name` and `${…}`.
#include <utility>

#include "shell/dialect.hpp"
#include "shell/shell.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Matching at every position is quadratic.
constexpr std::size_t longest_subject = 4096;

/// The length of the shortest or longest start or end of `text` that matches.
std::optional<std::size_t> matching_length(const Strings& patterns, std::string_view text, bool at_end, bool longest) {
    for (std::size_t i = 0; i <= text.size(); ++i) {
        const std::size_t length = longest ? text.size() - i : i;
        if (matches_any(patterns, at_end ? text.substr(text.size() - length) : text.substr(0, length))) return length;
    }
    return std::nullopt;
}

std::string replace_matches(std::string_view text, const std::string& operation, const Strings& patterns,
                            const std::string& replacement) {
    if (operation != "/" && operation != "//") {
        const bool at_end = has(operation, "%");
        const auto length = matching_length(patterns, text, at_end, operation.size() == 2);
        if (!length) return std::string(text);
        return at_end ? std::string(text.substr(0, text.size() - *length)) + replacement
                      : replacement + std::string(text.substr(*length));
    }
    std::string result;
    for (bool goes_on = true; goes_on && !text.empty() && result.size() <= shell_limits::value_size;) {
        const std::size_t length = matching_length(patterns, text, false, true).value_or(0);
        result += length > 0 ? replacement : std::string(1, text.front());
        text.remove_prefix(std::max<std::size_t>(length, 1));
        goes_on = length == 0 || operation == "//";
    }
    return result.append(text);
}

template <typename Sequence>
Sequence slice(const Sequence& all, std::int64_t offset, std::int64_t length) {
    const auto size = static_cast<std::int64_t>(all.size());
    const std::int64_t start = offset < -size ? size : std::min(offset < 0 ? size + offset : offset, size);
    const std::int64_t end = length < 0 ? std::max(start, size + length) : start + std::min(length, size - start);
    return Sequence(all.begin() + start, all.begin() + end);
}

std::string with_case(const std::string& text, const std::string& operation) {
    const std::string changed = text.substr(0, operation.size() == 1 ? 1 : text.size());
    return (operation.front() == '^' ? uppercase(changed) : lowercase(changed)) + text.substr(changed.size());
}

}  // namespace

Strings Shell::special_values(const std::string& name) {
    const Strings& arguments = state_.arguments;
    if (name == "@" || name == "*") return arguments;
    if (const std::optional<std::uint64_t> position = parse_number(name)) {
        if (*position == 0) return {settings_.name};
        if (*position <= arguments.size()) return {arguments[*position - 1]};
        return !arguments.empty() && is_guess(arguments.back()) ? Strings{std::string(guess_mark)} : Strings();
    }
    if (name == "?") {
        const ExitStatus& status = state_.status;
        return {status.code || status.is_expected ? std::to_string(status.code.value_or(0)) : std::string(hidden_text)};
    }
    if (name == "-") {
        return {std::string(state_.options.contains("errexit") ? "eh" : "h") +
                (state_.options.contains("interactive") ? "i" : "")};
    }
    if (name == "PWD") return {state_.directory};
    if (name == "OPTIND") return {"1"};
    if (is_one_of(name, {"$", "!", "PPID", "RANDOM", "SECONDS", "LINENO", "HOSTNAME", "_"})) {
        return {std::string(hidden_text)};
    }
    if (settings_.is_dash) return {};
    if (name == "BASH_SOURCE" && !settings_.script.empty()) return {settings_.script};
    if (name == "UID" || name == "EUID") {
        return {state_.user.is_known ? std::to_string(state_.user.user) : std::string(hidden_text)};
    }
    if (name == "BASH") return {"/bin/bash"};
    if (name == "OSTYPE") return {"linux-gnu"};
    if (is_one_of(name, {"BASH_VERSION", "BASH_VERSINFO", "BASH_REMATCH", "PIPESTATUS", "FUNCNAME"})) {
        return {(name == "BASH_VERSION" ? "5" : "") + std::string(hidden_text)};
    }
    return {};
}

Strings Shell::values_of(const std::string& name, const std::string& index) {
    const auto found = name == "PWD" ? state_.variables.end() : state_.variables.find(name);
    const bool is_stored = found != state_.variables.end() && !found->second.items.empty();
    Strings values = is_stored ? found->second.items : special_values(name);
    context_.spend(values.size());
    if (!is_known(name)) return {derived_from(name)};
    if (found != state_.variables.end() && found->second.is_table) return {std::string(unknown_text)};
    const bool may_be_set = !state_.unclear_script.empty() && found == state_.variables.end() && name != "IFS";
    if (values.empty() && may_be_set && is_variable_name(name) && !matches_any(context_.steering, name)) {
        return {std::string(guess_mark)};
    }
    if (is_one_of(index, {"@", "*"}) || is_one_of(name, {"@", "*"})) return values;
    const std::optional<std::int64_t> position = index.empty() ? 0 : calculate(index);
    return position ? slice(values, *position, 1) : Strings{derived_from(join(values, ""))};
}

void Shell::check_is_set(const std::string& name, Strings& values) {
    static const Strings set_by_others = words(
        "IFS PS? OPT* REPLY SHLVL SHELL* TERM BASH* HOSTTYPE MACHTYPE GROUPS DIRSTACK EPOCH* SRANDOM COPROC* MAPFILE "
        "CONDA_* _CONDA_* _CE_* KUBERNETES_* *_SERVICE_HOST *_SERVICE_PORT* NVIDIA_VISIBLE_DEVICES");
    if (!values.empty() || !state_.options.contains("nounset") || !state_.unclear_script.empty()) return;
    if (!is_known(name) || name.empty() || matches_any(set_by_others, name)) return;
    die({ScriptFault::Kind::unset_variable, name});
    // It goes on as if the container had been given the variable. A search path is seldom given.
    values = {is_path_list(name) ? "" : std::string(unknown_text)};
    if (is_variable_name(name)) assign(name, values.front(), true);
}

bool Shell::expand_default(const WordPart& part, const std::string& name, Strings& values, Pieces& pieces) {
    const std::string whole = join(values, " ");
    Answer is_missing = answer_of(values.empty());
    if (!values.empty() && (part.operation.starts_with(':') || whole == guess_mark)) is_missing = is_empty_text(whole);
    const char kind = part.operation.back();
    // What a script demands is given when the container is run.
    if (kind == '?' && is_missing == Answer::yes) {
        values = {std::string(unknown_text)};
        if (is_variable_name(name)) assign(name, values.front(), true);
    }
    const bool seems_missing =
        is_missing == Answer::yes || (is_missing == Answer::maybe && without_guess(whole).empty());
    const std::string mark(is_missing == Answer::maybe ? guess_mark : "");
    if (kind == '+' && seems_missing) values = {mark};
    if (kind == '?' || seems_missing == (kind == '+')) return false;
    if (kind == '=') {
        values = {mark + expand_text(part.operands.front())};
        if (is_variable_name(name)) assign(name, values.front());
        return false;
    }
    pieces.push_back({mark, part.is_quoted, !part.is_quoted});
    for (Piece& piece : expand(part.operands.front())) {
        piece.is_quoted = piece.is_quoted || part.is_quoted;
        piece.is_split = !piece.is_quoted;
        pieces.push_back(std::move(piece));
    }
    return true;
}

void Shell::transform(const WordPart& part, bool is_list, Strings& values) {
    const std::string& operation = part.operation;
    const std::string first = operation == ":" ? expand_text(part.operands[0]) : expand_pattern(part.operands[0]);
    const std::string second = part.operands.size() > 1 ? expand_text(part.operands[1]) : "";
    const std::optional<std::int64_t> offset = operation == ":" ? calculate(first) : 0;
    const std::optional<std::int64_t> length =
        operation == ":" && part.operands.size() > 1 ? calculate(second) : INT32_MAX;
    if (operation == ":" && is_list && offset && length) {
        if (part.index.empty()) values.insert(values.begin(), settings_.name);
        values = slice(values, *offset, *length);
        return;
    }
    const std::optional<Strings> patterns = plain_patterns(first);
    for (std::string& value : values) {
        const std::string text = without_guess(value);
        std::string result(is_guess(value) ? guess_mark : "");
        if (text.empty()) continue;
        if (!is_known(text + first) || !patterns || !offset || !length || operation == "@" ||
            text.size() > longest_subject) {
            result += derived_from(text + first + second);
        } else if (operation == ":") {
            result += slice(text, *offset, *length);
        } else if (operation.front() == '^' || operation.front() == ',') {
            result += with_case(text, operation);
        } else {
            const std::size_t tries = operation == "/" || operation == "//" ? text.size() / 2 + 1 : 1;
            context_.spend(patterns->size() * tries * (1 + text.size() / 4) * (1 + first.size() / 64));
            result += replace_matches(text, operation, *patterns, second);
        }
        value = std::move(result);
    }
}

void Shell::expand_parameter(const WordPart& part, Pieces& pieces) {
    if (const std::string form = settings_.is_dash ? bash_expansion_in(part) : ""; !form.empty()) {
        die({ScriptFault::Kind::bash_only, form});
    }
    std::string name = referent(part.text);
    const std::string index = part.index.empty() ? "" : expand_text(part.index.front());
    const bool is_list = is_one_of(name, {"@", "*"}) || is_one_of(index, {"@", "*"});
    if (part.prefix == "!") name = is_list ? std::string(hidden_text) : join(values_of(name, index), "");
    const bool counts = name == "#" || (part.prefix == "#" && is_list);
    Strings values = values_of(name == "#" ? "@" : name, part.prefix == "!" ? "" : index);
    const bool has_default = !part.operation.empty() && has("-=+?", {&part.operation.back(), 1});
    if (!counts && !is_list && !has_default && index.empty()) check_is_set(name, values);
    if (counts || part.prefix == "#") {
        const std::string whole = join(values, "");
        const bool is_sure = counts ? !is_guess(whole) : is_known(whole);
        values = {is_sure ? std::to_string(counts ? values.size() : whole.size()) : std::string(hidden_text)};
    } else if (has_default) {
        if (expand_default(part, name, values, pieces)) return;
    } else if (!part.operation.empty()) {
        transform(part, is_list, values);
    }
    if (!is_list || (part.is_quoted && (name == "*" || index == "*"))) {
        const Strings separators = values.size() > 1 ? values_of("IFS", "") : Strings();
        values = {join(values, separators.empty() ? " " : separators.front().substr(0, 1))};
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
        pieces.push_back({std::move(values[i]), part.is_quoted, !part.is_quoted, i > 0});
    }
}

}  // namespace imgcheck
