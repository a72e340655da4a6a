// A lazy module is listed if it has one of these shapes. Few modules are lazy, so each is read a second time.
//
//     def __getattr__(name):                    Each `return` stands under a test of the name, against literals or
//         if name in TABLE: return …            against a table whose keys the file spells.
//     __getattr__ = attach(__name__, TABLE)     A helper is given such a table.
//     __getattr__, … = attach_stub(__name__, __file__)
//     sys.modules[__name__] = LazyModule(…)     Any string of the file, and whatever the package defines.
#include "python/lazy_names.hpp"

#include <map>
#include <set>

#include "python/outline.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

struct Statement {
    int indent = 0;
    bool is_header = false;
    /// It is in a function or a class.
    bool is_nested = false;
    std::vector<std::string_view> tokens;
};

bool nests_too_deeply(Tokens tokens) {
    constexpr int deepest = 32;
    int depth = 0;
    return std::ranges::any_of(tokens, [&](std::string_view token) {
        depth += static_cast<int>(has("([{", token)) - static_cast<int>(has(")]}", token));
        return depth > deepest;
    });
}

class LazyModule {
public:
    LazyModule(std::string_view source, const MarkedNames& marked) {
        int nested_from = -1;
        for (SourceLines lines(source, marked); lines.peek().indent >= 0;) {
            const SourceLine line = lines.take();
            if (line.indent <= nested_from) nested_from = -1;
            Statement statement{line.indent, line.is_header, nested_from >= 0};
            tokenize_python(line.text, statement.tokens);
            if (statement.tokens.empty()) continue;
            is_too_deep_ = is_too_deep_ || nests_too_deeply(statement.tokens);
            if (nested_from < 0 && is_one_of(line.first_word, {"def", "class", "async"})) nested_from = line.indent;
            if (!line.is_header) by_variable_.emplace(line.first_word, statements_.size());
            statements_.push_back(std::move(statement));
        }
    }

    std::optional<std::string> listing() {
        if (is_too_deep_) return std::nullopt;
        for (std::size_t at = 0; at < statements_.size(); ++at) {
            const Tokens tokens = statements_[at].tokens;
            if (contains(tokens, "__name__") && std::ranges::any_of(tokens, names_modules)) {
                if (!add_replacement(tokens)) return std::nullopt;
            } else if (statements_[at].is_nested || !contains(tokens, "__getattr__")) {
                continue;
            } else if (tokens[0] == "from" ||
                       (tokens[0] == "def" ? !add_function(at) : contains(tokens, "=") && !add_helper(tokens))) {
                return std::nullopt;
            }
        }
        std::string hashes;
        for (const std::string_view name : names_) hashes += short_hash(name);
        return fmt::format("{} {}", kind_, hashes);
    }

private:
    static bool names_modules(std::string_view token) {
        return last_part(token) == "modules" || token.ends_with("modules.get");
    }

    void add_strings(Tokens tokens) {
        for (const std::string_view token : tokens) {
            // A table may say `.home.name`.
            const auto text = string_value(token);
            const std::string_view name = text && text->starts_with('.') ? last_part(*text) : text.value_or("");
            if (is_variable_name(name)) names_.insert(name);
        }
    }

    bool add_replacement(Tokens tokens) {
        if (tokens.size() < 7 || tokens[4] != "=" || !has(lowercase(tokens[5]), "lazymodule")) return false;
        for (const Statement& statement : statements_) add_strings(statement.tokens);
        kind_ = listings::package;
        return true;
    }

    bool add_helper(Tokens tokens) {
        const Tokens call = split_tokens(tokens, "=").back();
        if (call.size() < 5 || call[1] != "(" || closing_bracket(call, 1) + 1 != call.size()) return false;
        if (last_part(call[0]) == "attach_stub") {
            kind_ = listings::stub;
            return true;
        }
        // In a table of deprecations, `None` in place of the object marks one that was removed.
        drops_removed_ = has(call[0], "deprecat");
        bool has_table = false;
        for (Tokens argument : split_tokens(call.subspan(2, call.size() - 3), ",")) {
            if (argument.size() > 2 && argument[1] == "=") argument = argument.subspan(2);
            if (argument.size() == 1 && (argument[0].starts_with("__") || argument[0] == "None")) continue;
            if (!add_collection(argument)) return false;
            has_table = true;
        }
        return has_table;
    }

    /// Whether the file spells all the members of what this expression gives.
    bool add_collection(Tokens value) {
        for (const char* joiner : {"+", "|"}) {
            if (const auto parts = split_tokens(value, joiner); parts.size() > 1) {
                return std::ranges::all_of(parts, [&](Tokens part) { return add_collection(part); });
            }
        }
        if (value.empty()) return false;
        if (value.size() > 2 && value[1] == "(" &&
            is_one_of(value[0], {"set", "frozenset", "list", "tuple", "sorted"})) {
            return value.size() == 3 || add_collection(value.subspan(2, value.size() - 3));
        }
        if (!has("([{", value[0])) {
            const bool is_view = value.size() == 3 && is_one_of(after(value[0], "."), {"keys", "values", "items"});
            return (is_view || (value.size() == 1 && !has(value[0], "."))) && add_table(before(value[0], "."));
        }
        if (closing_bracket(value, 0) + 1 != value.size()) return false;
        const Tokens inside = value.subspan(1, value.size() - 2);
        if (const auto loops = split_tokens(inside, "for"); loops.size() > 1) return add_comprehension(loops);
        return std::ranges::all_of(split_tokens(inside, ","), [&](Tokens item) { return add_item(item); });
    }

    bool add_comprehension(const std::vector<Tokens>& loops) {
        const std::vector<Tokens> first = split_tokens(loops[1], "in");
        // The key must be a member as it is, and not something made from one.
        if (first.size() < 2 || split_tokens(loops[0], ":").empty() ||
            split_tokens(loops[0], ":").front().size() != 1) {
            return false;
        }
        return !first[1].empty() && add_collection(split_tokens(first[1], "if").front());
    }

    bool add_item(Tokens item) {
        if (item.empty()) return true;
        if (item[0] == "*") return add_collection(item.subspan(item.size() > 1 && item[1] == "*" ? 2 : 1));
        const std::vector<Tokens> pair = split_tokens(item, ":");
        if (has("([{", item[0]) && pair.size() == 1) return add_collection(item);
        if (pair.front().size() != 1 || !string_value(pair.front()[0])) return false;
        const std::vector<Tokens> fields = pair.size() == 2 && pair[1].size() > 2 && pair[1][0] == "("
                                               ? split_tokens(pair[1].subspan(1, pair[1].size() - 2), ",")
                                               : std::vector<Tokens>();
        if (drops_removed_ && fields.size() == 2 && fields[1].size() == 1 && fields[1][0] == "None") return true;
        add_strings(item);
        // A value that is a variable may be a list of names too.
        if (pair.size() == 2 && pair[1].size() == 1 && by_variable_.contains(pair[1][0])) add_table(pair[1][0]);
        return true;
    }

    bool add_table(std::string_view name) {
        if (const auto known = tables_.find(name); known != tables_.end()) return known->second;
        if (tables_.size() > 64) return false;
        tables_[name] = true;
        bool is_assigned = false;
        for (auto [at, end] = by_variable_.equal_range(name); at != end; ++at) {
            const Statement& statement = statements_[at->second];
            is_assigned =
                is_assigned || (!statement.is_nested && statement.tokens[0] == name && contains(statement.tokens, "="));
            if (!add_change(statement.tokens)) return tables_[name] = false;
        }
        return tables_[name] = is_assigned;
    }

    /// For a statement that starts with a table's name.
    bool add_change(Tokens tokens) {
        if (tokens.size() < 3) return true;
        add_strings(tokens[1] == "[" ? tokens : Tokens());
        if (tokens[1] == "[") return string_value(tokens[2]).has_value();
        const std::string_view method = after(tokens[0], ".");
        if (tokens[1] == "(") {
            const Tokens arguments = tokens.subspan(2, tokens.size() - 3);
            if (is_one_of(method, {"update", "extend"})) return add_collection(arguments);
            return is_one_of(method, {"pop", "remove", "discard", "sort"}) || add_item(arguments);
        }
        if (tokens[1] == "+=" || tokens[1] == "|=") return add_collection(tokens.subspan(2));
        const std::vector<Tokens> sides = split_tokens(tokens, "=");
        return sides.size() == 1 ||
               (sides.size() == 2 && !contains(sides[0].first(std::min<std::size_t>(2, sides[0].size())), ",") &&
                add_collection(sides[1]));
    }

    /// Whether a test holds only for names that the file spells.
    bool add_test(Tokens test, std::string_view name) {
        if (test.size() > 2 && test[0] == "(" && closing_bracket(test, 0) + 1 == test.size()) {
            test = test.subspan(1, test.size() - 2);
        }
        if (const auto choices = split_tokens(test, "or"); choices.size() > 1) {
            return std::ranges::all_of(choices, [&](Tokens choice) { return add_test(choice, name); });
        }
        if (const auto parts = split_tokens(test, "and"); parts.size() > 1) {
            return std::ranges::any_of(parts, [&](Tokens part) { return add_test(part, name); });
        }
        if (test.size() < 3 || test[0] != name) return false;
        return test[1] == "==" ? test.size() == 3 && add_item(test.subspan(2))
                               : test[1] == "in" && add_collection(test.subspan(2));
    }

    bool add_function(std::size_t header) {
        const Tokens signature = statements_[header].tokens;
        if (signature.size() < 5 || signature[1] != "__getattr__" ||
            (header > 0 && statements_[header - 1].tokens[0] == "@")) {
            return false;
        }
        const std::string_view name = signature[3];
        std::vector<const Statement*> around;
        for (std::size_t at = header + 1; at < statements_.size() && statements_[at].is_nested; ++at) {
            const Statement& statement = statements_[at];
            const Tokens tokens = statement.tokens;
            while (!around.empty() && around.back()->indent >= statement.indent) around.pop_back();
            if (tokens.size() > 1 && tokens[0] == name && tokens[1] == "=") return false;
            const bool refuses_others = around.empty() && tokens.size() > 4 && tokens[0] == "if" && tokens[1] == name &&
                                        tokens[2] == "not" && at + 1 < statements_.size() &&
                                        statements_[at + 1].tokens[0] == "raise";
            if (refuses_others && tokens[3] == "in" && add_collection(tokens.subspan(4))) return true;
            if (statement.is_header) around.push_back(&statement);
            const auto limits_it = [&](const Statement* one) {
                return is_one_of(one->tokens[0], {"if", "elif"}) && add_test(Tokens(one->tokens).subspan(1), name);
            };
            if (tokens[0] == "return" && std::ranges::none_of(around, limits_it)) return false;
            // One that falls off its end answers None.
            const bool is_last = at + 1 == statements_.size() || !statements_[at + 1].is_nested;
            if (is_last) {
                return tokens[0] == "raise" &&
                       (around.empty() || (around.size() == 1 && around[0]->tokens[0] == "else"));
            }
        }
        return false;
    }

    std::vector<Statement> statements_;
    /// The simple statements that start with each name.
    std::multimap<std::string_view, std::size_t> by_variable_;
    std::map<std::string_view, bool> tables_;
    std::set<std::string_view> names_;
    std::string_view kind_ = listings::table;
    bool drops_removed_ = false;
    bool is_too_deep_ = false;
};

}  // namespace

std::optional<std::string> lazy_listing(std::string_view source, const MarkedNames& marked) {
    return LazyModule(source, marked).listing();
}

}  // namespace imgcheck
