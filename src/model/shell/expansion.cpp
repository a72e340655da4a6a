// From words to fields: braces, tildes, substitutions, splitting and file name patterns.
#include <utility>

#include "shell/shell.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The words that the first `{a,b}` in a word's unquoted text stands for. None if there is no such thing.
std::vector<Word> brace_alternatives(const Word& word) {
    std::vector<Word> alternatives;
    for (std::size_t i = 0; i < word.size() && alternatives.empty(); ++i) {
        const std::string& text = word[i].text;
        const std::size_t close = text.find('}');
        const std::size_t open = text.rfind('{', close);
        if (word[i].kind != WordPart::Kind::text || word[i].is_quoted || close == std::string::npos ||
            open == std::string::npos || text.size() > 256) {
            continue;
        }
        const Strings choices = split(std::string_view(text).substr(open + 1, close - open - 1), ",");
        for (const std::string& choice : choices.size() > 1 ? choices : Strings()) {
            alternatives.push_back(word);
            alternatives.back()[i].text = text.substr(0, open) + choice + text.substr(close + 1);
        }
    }
    return alternatives;
}

std::string with_home(const std::string& text, const std::string& home, bool starts_word, bool is_assignment) {
    Strings entries = is_assignment ? split(text, ":") : Strings{text};
    for (std::string& entry : entries) {
        const bool may_expand = starts_word || &entry != &entries.front();
        if (may_expand && (entry == "~" || entry.starts_with("~/"))) entry.replace(0, 1, home);
    }
    return join(entries, ":");
}

}  // namespace

std::string Shell::substitute(const WordPart& part) {
    const bool fed_word = std::exchange(feeds_word_, true);
    // In a substitution bash turns `set -e` off, and dash applies it even within a condition.
    const bool was_tested = std::exchange(is_tested_, is_tested_ && !settings_.is_dash);
    const bool lifts_errexit =
        !settings_.is_dash && !state_.options.contains("inherit_errexit") && state_.options.erase("errexit") > 0;
    CallOutcome outcome = in_subshell(part.commands.front(), true, std::nullopt);
    if (lifts_errexit) state_.options.insert("errexit");
    is_tested_ = was_tested;
    feeds_word_ = fed_word;
    // Scripts try things out in substitutions, so what runs there counts only through the status of an assignment.
    vital_to_substitution_ = std::move(outcome.status.causes.vital);
    state_.status = {outcome.status.code, outcome.status.is_expected};
    outcome.output.erase(outcome.output.find_last_not_of('\n') + 1);
    if (part.prefix.empty()) return outcome.output;
    piped_text_ = outcome.output;
    return "/dev/fd/63";
}

Shell::Pieces Shell::expand(const Word& word, bool is_assignment) {
    const ShellDepth depth(context_);
    Pieces pieces;
    for (const WordPart& part : word) {
        const std::size_t earlier = pieces.size();
        if (part.kind == WordPart::Kind::parameter) {
            expand_parameter(part, pieces);
        } else if (part.kind == WordPart::Kind::command) {
            pieces.push_back({substitute(part), part.is_quoted, !part.is_quoted});
        } else if (part.kind == WordPart::Kind::arithmetic) {
            const std::optional<std::int64_t> number = calculate(expand_text(part.operands.front()));
            pieces.push_back({number ? std::to_string(*number) : std::string(hidden_text), true});
        } else if (!part.is_quoted && has(part.text, "~")) {
            pieces.push_back({with_home(part.text, state_.get("HOME"), &part == &word.front(), is_assignment)});
        } else {
            pieces.push_back({part.text, part.is_quoted});
        }
        for (std::size_t i = earlier; i < pieces.size(); ++i) context_.spend(1 + pieces[i].text.size() / 64);
    }
    return pieces;
}

std::string Shell::expand_text(const Word& word, bool is_assignment) {
    std::string text;
    for (const Piece& piece : expand(word, is_assignment)) text += (piece.starts_field ? " " : "") + piece.text;
    if (text.size() > shell_limits::value_size) return std::string(unknown_text);
    return context_.recall_paths(text, state_.directory);
}

std::string Shell::expand_pattern(const Word& word) {
    std::string pattern;
    for (const Piece& piece : expand(word)) pattern += piece.is_quoted ? escape_pattern(piece.text) : piece.text;
    return pattern;
}

void Shell::add_matches(const std::string& pattern, Strings& fields) {
    context_.spend(1);
    const std::string recalled = context_.recall_paths(pattern, state_.directory);
    if (!has_wildcard(recalled) || state_.options.contains("noglob")) {
        return fields.push_back(unescape_pattern(recalled));
    }
    const std::string base =
        recalled.starts_with('/') ? "" : join_path(state_.directory, "") + (state_.directory == "/" ? "" : "/");
    const std::string whole = escape_pattern(base) + recalled;
    const Strings found = is_known(whole) ? context_.glob(whole) : Strings();
    for (const std::string& path : found) fields.push_back(path.substr(std::min(base.size(), path.size())));
    if (!found.empty()) return;
    const std::string directory = dir_name(whole.substr(0, whole.find_first_of("*?[")));
    if (!is_known(whole) || !plain_patterns(whole) || context_.may_differ(directory)) {
        fields.push_back(derived_from(recalled).append(guess_mark));
    } else if (!state_.options.contains("nullglob")) {
        fields.push_back(unescape_pattern(recalled));
    }
}

void Shell::add_fields(const Pieces& pieces, Strings& fields) {
    const Strings given = values_of("IFS", "");
    const std::string separators = given.empty() || !is_known(given.front()) ? " \t\n" : given.front();
    std::optional<std::string> field;
    bool follows_guess = false;
    bool follows_blank = false;
    const auto end_field = [&] {
        if (field) add_matches((follows_guess && !is_guess(*field) ? std::string(guess_mark) : "") + *field, fields);
        follows_guess = follows_guess || (field && is_guess(*field));
        field.reset();
    };
    for (const Piece& piece : pieces) {
        if (piece.starts_field) {
            end_field();
            follows_guess = false;
        }
        if (!piece.is_split) {
            field = std::move(field).value_or("") + (piece.is_quoted ? escape_pattern(piece.text) : piece.text);
            continue;
        }
        for (const char c : piece.text) {
            const bool is_blank = c == ' ' || c == '\t' || c == '\n';
            if (separators.find(c) == std::string::npos) {
                if (!field) field.emplace();
                *field += c == '\\' ? "\\\\" : std::string(1, c);
                // Unquoted, unknown text may be any number of words.
                if (c == unknown_text.front()) *field += guess_mark;
                continue;
            }
            if (!is_blank && !field && !follows_blank) field.emplace();
            follows_blank = is_blank && (field || follows_blank);
            end_field();
        }
    }
    end_field();
}

Strings Shell::expand_fields(const std::vector<Word>& words) {
    Strings fields;
    for (const Word& word : words) {
        const std::vector<Word> alternatives = settings_.is_dash ? std::vector<Word>() : brace_alternatives(word);
        if (alternatives.empty()) {
            add_fields(expand(word), fields);
        } else {
            const ShellDepth depth(context_);
            context_.spend(alternatives.size() * print_shell({.words = {word}}).size());
            append(fields, expand_fields(alternatives));
        }
    }
    return fields;
}

}  // namespace imgcheck
