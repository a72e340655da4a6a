// Which attributes of other modules a source uses and assigns to, and whether its outline shows all of its own.
#include "python/lazy_names.hpp"
#include "python/outliner.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t longest_used_line = 4000;
constexpr std::size_t most_loop_names = 32;

/// The part of an expression that is evaluated whenever the whole is.
Tokens always_evaluated(Tokens tokens) {
    std::size_t end = tokens.size();
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (tokens[at].size() > 6) continue;
        if (is_one_of(tokens[at], {"if", "for"})) return {};
        if (is_one_of(tokens[at], {"and", "or", "lambda"})) end = std::min(end, at);
    }
    return tokens.first(end);
}

std::size_t count_of(std::string_view text, std::string_view word) {
    std::size_t count = 0;
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++count;
    return count;
}

}  // namespace

void Outliner::uses(Tokens tokens, Op op) {
    if (!is_followed() || (op == Op::annotation && (postpones_annotations_ || scope_ == Scope::function))) return;
    tokens = always_evaluated(tokens);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        const std::string_view token = tokens[at];
        const std::string_view head = before(token, ".");
        if (head.size() == token.size() || !module_names_.contains(head) || is_one_of(head, {"os", "sys"})) continue;
        if ((at > 0 && tokens[at - 1] == ".") || !is_name_token(token) || used_.contains(token)) continue;
        if (scope_ == Scope::function) {
            if (uses_left_ == 0 || contains(locals_, head)) continue;
            --uses_left_;
        } else if (depth_ == plain_depth_ && op == Op::use) {
            used_.insert(token);
        }
        emit_at(op, token, token);
    }
}

void Outliner::statement_uses(Tokens tokens) {
    if (tokens.empty() || is_one_of(tokens[0], {"del", "assert", "type"})) return;
    if (!contains(tokens, "=") && (tokens.size() < 2 || tokens[1] != ":")) {
        // A helper that is told the module's name, and whose result is dropped, is there to change the module.
        const bool is_told = scope_ == Scope::module && contains(tokens, "__name__") &&
                             !has(lowercase(tokens[0]), "log") && tokens[0] != "print";
        is_open_ = is_open_ || is_told;
        // So is one that is handed a module.
        for (std::size_t at = 2; scope_ == Scope::module && tokens[0] != "print" && at + 1 < tokens.size(); ++at) {
            const bool is_argument = has("(,", tokens[at - 1]) && has("),", tokens[at + 1]);
            if (is_argument && is_name_token(tokens[at]) && module_names_.contains(before(tokens[at], "."))) {
                emit(Op::set_attribute, fmt::format("{}.*", tokens[at]));
            }
        }
        return uses(tokens);
    }
    const std::vector<Tokens> sides = split_tokens(tokens, "=");
    const bool is_annotated = tokens[1] == ":";
    if (sides.size() == 1 && scope_ == Scope::module && !is_annotated && contains(tokens, "__name__") &&
        !has(lowercase(tokens[0]), "log")) {
        is_open_ = true;
    }
    if (!contains(tokens, "lambda") && (sides.size() > 1 || !is_annotated)) uses(sides.back());
    if (is_annotated && !sides.empty() && sides.front().size() > 2) uses(sides.front().subspan(2), Op::annotation);
}

void Outliner::class_statement(const SourceLine& line) {
    // The class's own name comes before the module's from here on, even in the annotation beside it.
    const std::string_view rest = trim(line.text.substr(line.first_word.size(), 8));
    if (rest.starts_with('=') || rest.starts_with(':') || rest.starts_with(',')) module_names_.erase(line.first_word);
    if (line.text.size() < longest_used_line && has(line.text, ".") && line.first_word != "raise") {
        statement_uses(tokens_of(line.text));
    }
}

void Outliner::signature_uses(const SourceLine& header) {
    const std::string_view list = after(header.text, "(");
    if (scope_ > Scope::class_body || list.size() > longest_used_line || !has(list, ".") ||
        has(before(header.text, "("), "[")) {
        return;
    }
    if (postpones_annotations_ && !has(list, "=")) return;
    const Tokens tokens = tokens_of(header.text.substr(header.text.size() - list.size() - 1));
    const std::size_t end = closing_bracket(tokens, 0);
    if (end >= tokens.size() || contains(tokens, "lambda")) return;
    Op op = Op::annotation;
    for (std::size_t at = 1, start = 1; at <= end; ++at) {
        if (at < end && has("([{", tokens[at])) at = closing_bracket(tokens, at);
        if (at < end && !same_text(tokens[at], ",") && !same_text(tokens[at], "=")) continue;
        uses(tokens.subspan(start, at - start), op);
        op = tokens[at] == "=" ? Op::use : Op::annotation;
        start = at + 1;
    }
    uses(tokens.subspan(end + 1), Op::annotation);
}

void Outliner::attribute_assignment(const SourceLine& line) {
    const std::string_view rest = line.text.substr(line.first_word.size());
    if (!rest.starts_with('.') || line.first_word == "self" || (!has(rest, "=") && !has(rest, "__dict__"))) return;
    const bool is_of_any_module = rest.starts_with(".modules");
    if (!module_names_.contains(line.first_word) && !has(lowercase(line.first_word), "mod")) return;
    const Tokens tokens = tokens_of(line.text.substr(0, longest_used_line));
    if (has(tokens[0], ".__dict__")) {
        if (!tokens[0].ends_with(".get")) emit(Op::set_attribute, fmt::format("{}.*", before(tokens[0], ".__dict__")));
        return;
    }
    const std::vector<Tokens> sides = split_tokens(tokens, "=");
    for (std::size_t side = 0; side + 1 < sides.size(); ++side) {
        for (const std::string_view token : sides[side]) {
            const bool is_attribute = is_name_token(token) && (has(token, ".") || is_of_any_module);
            if (is_attribute && set_attributes_.insert(last_part(token)).second) {
                emit(Op::set_attribute, last_part(token));
            }
        }
    }
}

void Outliner::namespace_call(Tokens tokens, std::size_t name) {
    const std::string_view function = tokens[name];
    if (!is_one_of(function, {"globals", "locals", "vars", "exec", "setattr"}) ||
        (name > 0 && tokens[name - 1] == ".")) {
        return;
    }
    const std::size_t end = closing_bracket(tokens, name + 1);
    const std::vector<Tokens> arguments = split_tokens(tokens.subspan(name + 2, end - name - 2), ",");
    const auto at = [&](std::size_t offset) { return end + offset < tokens.size() ? tokens[end + offset] : ""; };
    const bool is_subscript = at(1) == "[" && closing_bracket(tokens, end + 1) < tokens.size();
    const bool is_assigned = is_subscript && at(closing_bracket(tokens, end + 1) - end + 1) == "=";
    if (function == "setattr" || (function == "vars" && !arguments.empty())) {
        if (arguments.empty() || arguments[0].empty() || is_one_of(arguments[0][0], {"self", "cls"})) return;
        const auto literal =
            arguments.size() > 1 && arguments[1].size() == 1 ? string_value(arguments[1][0]) : std::nullopt;
        const std::string_view owner = arguments[0][0];
        if (literal && is_variable_name(*literal)) return emit(Op::set_attribute, *literal);
        if (is_in_getattr_ && !literal) return;  // it only keeps an answer
        if (function == "vars" && !is_assigned && !is_one_of(at(2), {"update", "setdefault"})) return;
        if (arguments[0].size() == 1 && module_names_.contains(before(owner, "."))) {
            return emit(Op::set_attribute, fmt::format("{}.*", owner));
        }
        if (contains(arguments[0], "__name__")) is_open_ = true;
        const bool is_some_module =
            owner.ends_with(".modules") || has(source_, fmt::format(" {} = sys.modules", owner));
        // Code that runs later and walks over modules patches names that they have, unless it asks for its caller's.
        const bool is_imported = has(source_, fmt::format(" {} = importlib.import_module(", owner));
        if (is_imported) return emit(Op::set_attribute, ".*");
        const bool adds = is_some_module && (is_followed() || has(source_, "__module__]") || has(source_, "f_globals"));
        if (adds && !contains(arguments[0], "__name__")) emit(Op::set_attribute, "*");
        return;
    }
    if (scope_ != Scope::module &&
        (function == "locals" || function == "vars" || (function == "exec" && arguments.size() > 1))) {
        return;
    }
    // Another package's names include its `__path__`.
    const Tokens rest = tokens.subspan(std::min(end + 1, tokens.size()));
    const auto is_namespace = [](std::string_view token) { return token == "vars" || token.ends_with(".__dict__"); };
    if (at(2) == "update" && std::ranges::any_of(rest, is_namespace)) emit(Op::hook, hooks::locations);
    if (function == "exec" || is_in_getattr_) {
        is_open_ = is_open_ || (function == "exec" && scope_ == Scope::module);
        return;
    }
    const bool only_reads = (is_subscript && !is_assigned) ||
                            (at(1) == "." && is_one_of(at(2), {"get", "keys", "items", "values", "copy", "pop"})) ||
                            (name > 0 && tokens[name - 1] == "in") ||
                            (name > 1 && is_one_of(tokens[name - 2], {"list", "set", "sorted", "dir"}));
    if (only_reads) return;
    if (is_assigned && at(3) == "]" && at(2) == loop_variable_ && scope_ == Scope::module && depth_ > 1) {
        for (const std::string_view one : loop_names_) bind(one);
    } else {
        is_open_ = true;
    }
}

/// `for name in ("a", "b"):` may bind or import those.
void Outliner::literal_loop(const SourceLine& header) {
    const Tokens tokens = tokens_of(header.text);
    loop_variable_ = {};
    loop_names_.clear();
    if (tokens.size() < 6 || tokens.size() > 2 * most_loop_names || tokens[2] != "in" || !has("([", tokens[3])) return;
    for (const std::string_view token : tokens.subspan(3)) {
        const auto name = string_value(token);
        if (name ? !is_variable_name(*name) : !has("()[],", token)) return;
        if (name) loop_names_.push_back(*name);
    }
    loop_variable_ = tokens[1];
    SourceLines body = lines_;
    const SourceLine first = body.take();
    const bool imports = has(first.text, fmt::format("__import__({})", loop_variable_)) ||
                         has(first.text, fmt::format("import_module({})", loop_variable_));
    if (!imports || first.is_header || has(first.text, " if ") || has(first.text, "lambda")) return;
    while (body.peek().indent > header.indent) {
        if (body.take().first_word == "break") return;
    }
    for (const std::string_view name : loop_names_) emit(Op::import_by_call, name);
}

/// A package may fill `__all__` from its own folder, and then import all of that.
void Outliner::listed_folder() {
    if (source_.size() > longest_used_line || !has_exports_ || !has(source_, "__file__")) return;
    std::string text = "*";
    bool lists_folder = false;
    std::vector<std::string_view> tokens;
    for (SourceLines lines(source_, watched_.marked); lines.peek().indent >= 0;) {
        tokenize_python(lines.take().text, tokens);
        for (std::size_t at = 1; at < tokens.size(); ++at) {
            const std::string_view function = tokens[at] == "(" ? last_part(tokens[at - 1]) : "";
            lists_folder = lists_folder || is_one_of(function, {"listdir", "glob"});
            const bool is_known = is_one_of(function, {"listdir", "glob", "dirname", "basename", "join", "isfile",
                                                       "append", "startswith", "endswith", "if"});
            if ((is_name_token(function) && !is_known) || (tokens[at] == "in" && tokens[at - 1] == "not")) return;
            const std::string_view literal = string_value(tokens[at]).value_or(".py");
            if (is_one_of(trim(literal, "/*"), {".py", "_", "__", "__init__.py"})) continue;
            if (!is_one_of(tokens[at - 1], {"==", "!="}) || !is_variable_name(before(literal, ".py"))) return;
            text.append(" ").append(before(literal, ".py"));
        }
    }
    if (lists_folder) emit(Op::exports, text);
}

void Outliner::reached_modules() {
    bool remakes = has(source_, "f_globals") || has(source_, "setattr(mod");
    for (std::string_view rest = after(source_, "sys.modules["); !rest.empty(); rest = after(rest, "sys.modules[")) {
        const std::string_view key = before(rest.substr(0, 80), "]");
        const std::string_view sequel = trim(rest.substr(0, 80).substr(key.size()), "] ");
        const std::optional<std::string_view> literal = key.empty() ? std::nullopt : string_value(key);
        // A function that is given the module may do anything to it.
        if (literal && consists_of(*literal, ".") && sequel.starts_with(')')) {
            emit(Op::set_attribute, fmt::format("{}.*", *literal));
        }
        remakes = remakes || (!literal && (sequel.starts_with("= ") || sequel.starts_with(".__dict__")));
    }
    if (remakes) emit(Op::remakes_modules);
}

void Outliner::close_names() {
    const bool reaches_itself = has(source_, "modules[__name__]") || has(source_, "modules.get(__name__");
    if (has_getattr_ || reaches_itself) {
        const std::optional<std::string> listing = lazy_listing(source_, watched_.marked);
        if (listing) emit(Op::listed, *listing);
        is_open_ = is_open_ || !listing;
    }
    if (is_open_) emit(Op::open);
    reached_modules();
    if (has_exports_ && count_of(source_, "__all__") != literal_exports_) emit(Op::exports, "?");
}

}  // namespace imgcheck
