// Edits are tried from the least invasive on, and each is checked by evaluating the edited file:
//   1. take entries out of, and add entries to, the lists that the ENV lines already have;
//   2. give the deciding ENV line the whole value;
//   3. add an ENV line.
#include "dockerfile/variable_editor.hpp"

#include "dockerfile/splice.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// One entry of a list as it is written. Positions are in the instruction's arguments.
struct Piece {
    std::size_t begin;
    std::size_t end;
};

struct WrittenList {
    std::vector<Piece> pieces;
    /// The quote around the whole list, or 0.
    char quote = 0;
};

WrittenList written_list(const Assignment& pair, char escape) {
    const std::string& text = pair.value;
    WrittenList list;
    const bool is_wrapped =
        text.size() > 1 && has("\"'", text.substr(0, 1)) && text.find(text[0], 1) == text.size() - 1;
    if (is_wrapped) list.quote = text[0];
    const std::size_t margin = is_wrapped ? 1 : 0;
    std::size_t start = margin;
    int braces = 0;
    for (std::size_t at = margin; at + margin < text.size(); ++at) {
        if (text[at] == '{') ++braces;
        if (text[at] == '}') --braces;
        if (text[at] == ':' && braces == 0) {
            list.pieces.push_back({pair.value_begin + std::exchange(start, at + 1), pair.value_begin + at});
        }
        if (text[at] == escape && list.quote != '\'') ++at;
    }
    list.pieces.push_back({pair.value_begin + start, pair.end - margin});
    return list;
}

class VariableEditor {
public:
    VariableEditor(Build build, const VariableChange& change)
        : original_(std::move(build)), change_(change), expected_(original_.environment(change.base)) {
        old_value_ = value_in(original_);
        expected_.erase(change.name);
    }

    std::optional<VariableEdit> edit() const {
        if (is_right(original_)) return VariableEdit{original_};
        const std::size_t stage_end = original_.target().end - 1;
        const std::vector<std::function<Build()>> attempts{
            [&] { return change_.value && !change_.value->empty() ? edit_lists() : remove_pairs(); },
            [&] { return replace_value(); },
            [&] { return add_line(std::max(change_.new_line_after, last_own_binding())); },
            [&] { return add_line(stage_end); }};
        for (const auto& attempt : attempts) {
            try {
                Build edited = attempt();
                if (is_right(edited)) return VariableEdit{edited, inherits(original_) && !inherits(edited)};
            } catch (const Error&) {
                continue;  // unusual quoting defeated this form of edit
            }
        }
        return std::nullopt;
    }

private:
    std::optional<std::string> value_in(const Build& build) const {
        return lookup_in(build.environment(change_.base), change_.base)(change_.name);
    }

    bool is_right(const Build& build) const {
        Variables others = build.environment(change_.base);
        others.erase(change_.name);
        const std::optional<std::string> value = value_in(build);
        const bool is_same =
            value == change_.value || (is_path_list(change_.name) && value.value_or("") == change_.value.value_or(""));
        return is_same && others == expected_;
    }

    bool inherits(const Build& build) const {
        const VariableLookup marked = lookup_in({{change_.name, inherited_value}}, change_.base);
        return !change_.base(change_.name).value_or("").empty() &&
               has(lookup_in(build.environment(marked), marked)(change_.name).value_or(""), inherited_value);
    }

    std::vector<Binding> own_bindings(const Build& build) const {
        std::vector<Binding> all = build.bindings(change_.base);
        std::erase_if(all, [&](const Binding& one) {
            return one.assignment.name != change_.name || !build.is_private(one.instruction);
        });
        return all;
    }

    std::size_t last_own_binding() const {
        const std::vector<Binding> all = own_bindings(original_);
        return std::max(original_.target().begin, all.empty() ? 0 : all.back().instruction);
    }

    static Build spliced(const Build& build, const Binding& binding, std::size_t begin, std::size_t end,
                         std::string_view text) {
        return build.with_source(
            splice(build.file(), build.file().instructions[binding.instruction], begin, end, text));
    }

    static Build without_pair(const Build& build, const Binding& binding) {
        const Instruction& instruction = build.file().instructions[binding.instruction];
        const std::vector<Assignment> pairs = build.file().assignments(instruction);
        if (pairs.size() == 1) return build.with_source(replace_instruction(build.file(), instruction, {}));
        const auto own = std::ranges::find(pairs, binding.assignment.begin, &Assignment::begin);
        if (own + 1 == pairs.end()) return spliced(build, binding, std::prev(own)->end, own->end, "");
        return spliced(build, binding, own->begin, std::next(own)->begin, "");
    }

    Build remove_pairs() const {
        Build build = original_;
        for (std::size_t left = own_bindings(build).size(); left > 0; --left) {
            build = without_pair(build, own_bindings(build).at(0));
        }
        return build;
    }

    /// Takes out the first written entry that is one of `unwanted`.
    std::optional<Build> without_entry(const Build& build, const Strings& unwanted) const {
        for (const Binding& binding : own_bindings(build)) {
            const auto [pieces, quote] = written_list(binding.assignment, build.file().escape);
            const std::string& arguments = build.file().instructions[binding.instruction].arguments;
            const std::string wrap(quote == 0 ? 0 : 1, quote);
            for (std::size_t i = 0; i < pieces.size(); ++i) {
                const std::string text = arguments.substr(pieces[i].begin, pieces[i].end - pieces[i].begin);
                if (!contains(unwanted,
                              expand(fmt::format("{0}{1}{0}", wrap, text), binding.scope, build.file().escape).text)) {
                    continue;
                }
                if (pieces.size() == 1) return without_pair(build, binding);
                // A reference to a variable that is unset today is made conditional, and so goes on inheriting.
                const bool is_reference = text == "$" + change_.name || text == "${" + change_.name + "}";
                const bool stays = is_reference && !binding.scope(change_.name);
                if (i > 0) {
                    return spliced(build, binding, pieces[i - 1].end, pieces[i].end,
                                   stays ? fmt::format("${{{}:+:{}}}", change_.name, text) : "");
                }
                return spliced(build, binding, pieces[0].begin, pieces[1].begin,
                               stays ? fmt::format("${{{}:+{}:}}", change_.name, text) : "");
            }
        }
        return std::nullopt;
    }

    Build with_entries(const Build& build, const std::string& front, const std::string& back) const {
        const std::vector<Binding> all = own_bindings(build);
        const char escape = build.file().escape;
        if (front.empty() && back.empty()) return build;
        if (all.empty()) fail("there is no line to extend");
        const auto [pieces, quote] = written_list(all.back().assignment, escape);
        const auto written = [&](const std::string& text) {
            if (quote == '\'' || text.empty()) return text;
            return quote == '"' ? escape_in_quotes(text, escape) : dockerfile_word(text, escape);
        };
        const Build longer = spliced(build, all.back(), pieces.back().end, pieces.back().end, written(back));
        return spliced(longer, own_bindings(longer).back(), pieces.front().begin, pieces.front().begin, written(front));
    }

    Build edit_lists() const {
        if (!is_path_list(change_.name)) return original_;
        const Strings old = split(old_value_.value_or(""), ":");
        const Strings wanted = split(change_.value.value_or(""), ":");
        // The longest stretch of the new list that is the old one with entries left out stays as it is written.
        auto best = std::pair(wanted.begin(), wanted.begin());
        for (auto first = wanted.begin(); first != wanted.end(); ++first) {
            auto last = first;
            for (const std::string& entry : old) last += last != wanted.end() && *last == entry ? 1 : 0;
            if (last - first > best.second - best.first) best = {first, last};
        }
        const Strings kept(best.first, best.second);
        Strings unwanted = old;
        std::erase_if(unwanted, [&](const std::string& entry) { return contains(kept, entry); });
        if (kept.empty()) return original_;

        Build build = original_;
        for (std::size_t round = 0; round < old.size(); ++round) build = without_entry(build, unwanted).value_or(build);
        const std::string front = join({wanted.begin(), best.first}, ":");
        const std::string back = join({best.second, wanted.end()}, ":");
        return with_entries(build, front.empty() ? "" : front + ":", back.empty() ? "" : ":" + back);
    }

    Build replace_value() const {
        const std::vector<Binding> all = own_bindings(original_);
        if (all.empty()) return original_;
        const Assignment& pair = all.back().assignment;
        return spliced(original_, all.back(), pair.value_begin, pair.end,
                       dockerfile_word(change_.value.value_or(""), original_.file().escape));
    }

    Build add_line(std::size_t position) const {
        const Dockerfile& file = original_.file();
        const std::string line =
            env_line(change_.name, old_value_.value_or(""), change_.value.value_or(""), file.escape);
        return original_.with_source(insert_after(file, file.instructions.at(position), {line}));
    }

    Build original_;
    const VariableChange& change_;
    Variables expected_;
    std::optional<std::string> old_value_;
};

}  // namespace

std::optional<VariableEdit> set_variable(const Build& build, const VariableChange& change) {
    escape_in_quotes(replace_all(change.value.value_or(""), inherited_value, ""),
                     '\\');  // refuses what cannot be written at all
    return VariableEditor(build, change).edit();
}

std::string env_line(const std::string& name, const std::string& old_value, const std::string& new_value, char escape) {
    const std::size_t at = old_value.empty() || !is_path_list(name)
                               ? std::string::npos
                               : (":" + new_value + ":").find(":" + old_value + ":");
    if (at == std::string::npos) return fmt::format("ENV {}={}", name, dockerfile_word(new_value, escape));
    const std::string front = new_value.substr(0, at);
    const std::string back = new_value.substr(at + old_value.size());
    const std::string plain = front + "x" + back;
    return fmt::format("ENV {0}={1}{2}${{{0}}}{3}{1}", name, dockerfile_word(plain, escape) == plain ? "" : "\"",
                       escape_in_quotes(front, escape), escape_in_quotes(back, escape));
}

}  // namespace imgcheck
