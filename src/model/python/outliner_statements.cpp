#include <utility>

#include "python/condition.hpp"
#include "python/outliner.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Past this length a statement is data, and only its start is read.
constexpr std::size_t longest_statement = 1000;
constexpr std::size_t most_remembered_names = 256;

Exceptions raised_by(Tokens tokens) {
    if (tokens.size() < 2) return 0;
    if (tokens[1] == "ModuleNotFoundError") return exceptions::absent;
    return tokens[1] == "ImportError" ? exceptions::load : exceptions::other;
}

}  // namespace

void Outliner::statement(const SourceLine& line) {
    if (line.text.starts_with('@')) {
        const std::string_view name = trim(before(line.text.substr(1), "("));
        if (name.ends_with("global_enum")) is_open_ = true;
        if (has(line.text, ".")) uses(tokens_of(line.text));
        is_wrapped_ = is_wrapped_ || !(is_one_of(last_part(name), {"cache", "lru_cache"}) || name == "click.command");
        return;
    }
    if (line.text.starts_with('"') || line.text.starts_with('\'') || line.text == "pass") return;
    if (scope_ == Scope::function && has(line.text, "yield")) is_generator_ = true;
    if (lasting_statement(line)) return;
    if (line.first_word == "__all__" && scope_ == Scope::module && !line.text.starts_with("__all__,")) {
        return exports_statement(tokens_of(line.text));
    }

    attribute_assignment(line);
    if (scope_ == Scope::class_body) class_statement(line);
    if (scope_ == Scope::class_body && try_depth_ == 0 && !line.is_marked && line.first_word != "raise") return;

    const bool is_whole = line.is_marked || line.text.size() <= longest_statement;
    const Tokens tokens = tokens_of(is_whole ? line.text : line.text.substr(0, longest_statement / 4));
    if (line.first_word == "raise" && (tokens.size() < 2 || tokens[1] != "SystemExit")) {
        return emit_at(Op::raise, std::to_string(raised_by(tokens)), line.text);
    }
    if (is_whole && scope_ != Scope::class_body) statement_uses(tokens);
    if (is_whole) calls(tokens, false);
    if (!is_whole && scope_ == Scope::module && !contains(tokens, "=") && tokens.size() > 1 && tokens[1] != "(") {
        bind_names(tokens);
    }
    // A call that is too long to follow, and is given the module.
    if (!is_whole && scope_ == Scope::module && tokens.size() > 2 && tokens[2] == "__name__") is_open_ = true;
    if (line.first_word == "raise" && tokens.size() == 2) emit(Op::exit);
    if (line.first_word == "return" && scope_ == Scope::function) {
        emit(Op::leave);
        scope_ = Scope::function_tail;
        return;
    }
    if (line.first_word == "type" && tokens.size() > 2) bind(tokens[1]);
    if (line.first_word == "del") bind_names(tokens.subspan(1));
    assignment(tokens);
    const bool is_harmless = tokens.size() == 3 && tokens[1] == "=" && is_one_of(tokens[2], {"True", "False", "None"});
    if (try_depth_ > 0 && !is_harmless && !out_.ends_with("\n!\n")) emit(Op::opaque);
}

/// Handles the statements that are kept in any scope.
bool Outliner::lasting_statement(const SourceLine& line) {
    const std::string_view word = line.first_word;
    if (word == "import" || word == "from" || (word == "cimport" && !has(line.text, "="))) {
        import_statement(tokens_of(line.text));
    } else if (word == "global") {
        for (const std::string_view name : tokens_of(line.text).subspan(1)) {
            if (is_name_token(name) && globals_.size() < most_remembered_names) add_unique(globals_, name);
            if (globals_.size() == most_remembered_names) is_open_ = true;
            versions_.erase(name);
        }
    } else if (word == "__path__") {
        emit(Op::hook, hooks::locations);
    } else if ((word == "sys" || word == "_sys") &&
               matches_any({".path*", ".meta_path*", ".modules*"}, line.text.substr(word.size(), 12))) {
        attribute_assignment(line);
        if (scope_ == Scope::module && has(line.text, ":=")) is_open_ = true;
        system_statement(tokens_of(line.text));
    } else {
        return false;
    }
    return true;
}

void Outliner::import_statement(Tokens tokens) {
    const auto keyword =
        std::ranges::find_if(tokens, [](std::string_view token) { return token == "import" || token == "cimport"; });
    if (keyword == tokens.end()) return;
    const bool is_from = tokens[0] == "from";
    Op op = is_from ? Op::import_from : Op::import;
    if (*keyword == "cimport") op = Op::cimport;
    std::string text;
    for (auto token = tokens.begin() + 1; token < keyword; ++token) {
        if (*token != "." && !is_name_token(*token)) return;
        text += *token;
    }
    if (text == "__future__" && contains(tokens, "annotations")) postpones_annotations_ = true;
    for (const std::string_view name : text == "__future__" ? Tokens(keyword + 1, tokens.end()) : Tokens()) {
        if (is_variable_name(name)) bind(name);
    }
    if (is_from && (text.empty() || text == "__future__")) return;
    Tokens items(keyword + 1, tokens.end());
    if (items.size() > 2 && items.front() == "(") items = items.subspan(1, items.size() - 2);
    for (const Tokens item : split_tokens(items, ",")) {
        if (item.empty() ||
            !std::ranges::all_of(item, [](std::string_view token) { return token == "*" || is_name_token(token); })) {
            continue;
        }
        if (is_from) text += ' ';
        text += item[0];
        if (item.size() == 3) text.append("=").append(item[2]);
        if (item.size() == 3 && item[2].substr(1) == item[0]) private_aliases_.insert(item[2]);
        note_process_names(is_from ? before(text, " ") : "", item);
        if (try_depth_ > 0 && scope_ == Scope::module) tried_.push_back(before(is_from ? tokens[1] : item[0], "."));
        module_names_.insert(before(item.back(), "."));
        if (is_from && item[0] == "__version__" && is_variable_name(tokens[1]) && depth_ == 1) {
            versions_[item.back()] = {fmt::format("@{}", tokens[1])};
        }
        if (is_followed()) imported_.insert(before(item.back(), "."));
        if (!is_from) emit(op, std::exchange(text, {}));
    }
    if (is_from && contains(items, "import_module")) has_import_module_ = text.starts_with("importlib ");
    if (text == ". *" && depth_ == 1) listed_folder();
    if (is_from) is_followed() ? emit_at(op, text, tokens[0]) : emit(op, text);
    if (text.starts_with("sys ") && contains(items, "path")) emit(Op::hook, hooks::path);
    if (text.starts_with("sys ") && contains(items, "meta_path")) emit(Op::hook, hooks::finder);
}

void Outliner::exports_statement(Tokens tokens) {
    const bool adds =
        tokens.size() > 1 && (tokens[1] == "+=" || is_one_of(tokens[0], {"__all__.extend", "__all__.append"}));
    const bool is_literal = !contains(tokens, "if") && (adds || (tokens[0] == "__all__" && contains(tokens, "=")));
    std::string text = adds ? "+" : "";
    for (const std::string_view token : is_literal ? tokens : Tokens()) {
        if (const auto name = string_value(token); name && is_variable_name(*name)) text.append(" ").append(*name);
    }
    has_exports_ = true;
    const auto is_plain = [](std::string_view token) {
        return string_value(token) || is_one_of(token, {"[", "]", "(", ")", ",", "=", "+="});
    };
    if (is_literal && std::ranges::all_of(tokens.subspan(1), is_plain) && depth_ == 1) ++literal_exports_;
    emit(Op::exports, text);
}

void Outliner::assignment(Tokens tokens) {
    if (tokens.size() < 3 || scope_ == Scope::class_body) return;
    for (std::size_t at = 1; scope_ == Scope::module && at < tokens.size(); ++at) {
        if (same_text(tokens[at], ":=")) bind(tokens[at - 1]);
    }
    if (tokens[1].size() == 2 && tokens[1].back() == '=' && tokens[1] != "==") return bind(tokens[0]);
    if (!contains(tokens, "=")) return;
    const std::vector<Tokens> sides = split_tokens(tokens, "=");
    if (sides.size() != 2 || !is_variable_name(tokens[0]) || (tokens[1] != "=" && tokens[1] != ":")) {
        for (std::size_t i = 0; i + 1 < sides.size(); ++i) {
            if (contains(sides[i], ",") || sides[i].size() == 1 || (!sides[i].empty() && has("([*", sides[i][0]))) {
                bind_names(sides[i]);
            }
            if (sides[i].size() > 1 && sides[i][1] == ":") bind(sides[i][0]);
        }
        return;
    }
    const std::string_view name = tokens[0];
    const Tokens value = sides[1];
    const auto literal = value.size() == 1 ? string_value(value[0]) : std::nullopt;
    // A name that is assigned twice has no one value.
    const bool is_new_library = literal && has(*literal, ".so") && !library_names_.contains(name);
    const auto path = scope_ == Scope::module && depth_ == 1 ? path_value(value, paths_) : std::nullopt;
    const bool is_straight = depth_ == (scope_ == Scope::module ? 1 : 2);
    const std::optional<VersionOperand> version = is_straight ? version_operand(value, versions_) : std::nullopt;
    const std::string condition =
        scope_ == Scope::module ? compile_condition(value, versions_) : std::string(undecidable);
    if (condition == undecidable || split_tokens(value, ",").size() > 1) {
        bind(name);
    } else {
        const bool is_fact = value.size() > 2 && !reads_flag(condition);
        emit(is_fact ? Op::bind_fact : Op::bind, fmt::format("{} {}", name, condition));
    }
    // A bare literal is more likely to be something else than a relative path.
    if (path && (!literal || path->starts_with('/'))) paths_[name] = *path;
    if (version && !contains(globals_, name)) versions_[name] = *version;
    if (is_new_library) library_names_[name] = *literal;
}

void Outliner::bind_names(Tokens tokens) {
    for (const std::string_view token : tokens) bind(token);
}

void Outliner::bind(std::string_view name) {
    if (!is_variable_name(name)) return;
    paths_.erase(name);
    versions_.erase(name);
    if (name == "__getattr__" && scope_ == Scope::module) has_getattr_ = true;
    if (const auto known = library_names_.find(name); known != library_names_.end()) known->second.clear();
    if (scope_ == Scope::module) emit(Op::bind, name);
    if (scope_ == Scope::function && locals_.size() < most_remembered_names) locals_.push_back(name);
}

std::string Outliner::condition_of(Tokens tokens) const {
    std::string condition = compile_condition(tokens, versions_);
    if (scope_ == Scope::module || !reads_flag(condition)) return condition;
    const bool reads_local =
        scope_ != Scope::function || std::ranges::any_of(tokens, [&](std::string_view token) {
            return is_name_token(token) && contains(locals_, before(token, ".")) && !versions_.contains(token);
        });
    return reads_local ? std::string(undecidable) : condition;
}

}  // namespace imgcheck
