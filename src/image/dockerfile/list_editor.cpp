#include "dockerfile/list_editor.hpp"

#include <utility>

#include "dockerfile/splice.hpp"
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

WrittenList written_list(const Assignment& pair, char separator, char escape) {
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
        if (text[at] == separator && braces == 0) {
            list.pieces.push_back({pair.value_begin + std::exchange(start, at + 1), pair.value_begin + at});
        }
        if (text[at] == escape && list.quote != '\'') ++at;
    }
    list.pieces.push_back({pair.value_begin + start, pair.end - margin});
    return list;
}

Build spliced(const Build& build, const Binding& binding, std::size_t begin, std::size_t end, std::string_view text) {
    return build.with_source(splice(build.file(), build.file().instructions[binding.instruction], begin, end, text));
}

Build without_pair(const Build& build, const Binding& binding) {
    const Instruction& instruction = build.file().instructions[binding.instruction];
    const std::vector<Assignment> pairs = build.file().assignments(instruction);
    if (pairs.size() == 1) return build.with_source(replace_instruction(build.file(), instruction, {}));
    const auto own = std::ranges::find(pairs, binding.assignment.begin, &Assignment::begin);
    if (own + 1 == pairs.end()) return spliced(build, binding, std::prev(own)->end, own->end, "");
    return spliced(build, binding, own->begin, std::next(own)->begin, "");
}

/// The name in `$NAME` or `${NAME}`, or nothing for other text.
std::string_view referenced_name(std::string_view text) {
    if (!text.starts_with('$')) return {};
    const std::string_view name = matches("${*}", text) ? text.substr(2, text.size() - 3) : text.substr(1);
    return is_variable_name(name) ? name : "";
}

/// A reference that is empty today may not be so with another base or build argument, so it only loses its separator.
Build without_piece(const Build& build, const Binding& binding, const std::vector<Piece>& pieces, std::size_t index,
                    bool is_empty, const std::string& separator) {
    const auto [begin, end] = pieces[index];
    const std::string text = build.file().instructions[binding.instruction].arguments.substr(begin, end - begin);
    // The first piece may start with a reference that was made conditional before.
    const std::size_t start = index == 0 && has(text, "$") ? text.rfind('$') : 0;
    const std::string reference = text.substr(start);
    const std::string_view name = is_empty ? referenced_name(reference) : "";
    if (index > 0) {
        return spliced(build, binding, pieces[index - 1].end, end,
                       name.empty() ? "" : fmt::format("${{{}:+{}{}}}", name, separator, reference));
    }
    if (name.empty()) return spliced(build, binding, begin, pieces[1].begin, "");
    return spliced(build, binding, begin + start, pieces[1].begin,
                   fmt::format("${{{}:+{}{}}}", name, reference, separator));
}

}  // namespace

ListEditor::ListEditor(std::string name, VariableLookup base, std::size_t first)
    : name_(std::move(name)), base_(std::move(base)), first_(first) {}

std::vector<Binding> ListEditor::bindings(const Build& build) const {
    std::vector<Binding> all = Evaluation(build, base_).bindings();
    std::erase_if(all, [&](const Binding& one) {
        return one.assignment.name != name_ || one.instruction < first_ || !build.is_private(one.instruction);
    });
    return all;
}

Build ListEditor::without_pairs(Build build) const {
    for (std::size_t left = bindings(build).size(); left > 0; --left) {
        build = without_pair(build, bindings(build).at(0));
    }
    return build;
}

/// Takes out the first written entry that is unwanted.
std::optional<Build> ListEditor::without_entry(const Build& build, const ValueChange& change) const {
    const Evaluation evaluation(build, base_);
    for (const Binding& binding : bindings(build)) {
        const auto [pieces, quote] = written_list(binding.assignment, change.separator.front(), build.file().escape);
        const std::string& arguments = build.file().instructions[binding.instruction].arguments;
        const std::string wrap(quote == 0 ? 0 : 1, quote);
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            const std::string text =
                fmt::format("{0}{1}{0}", wrap, arguments.substr(pieces[i].begin, pieces[i].end - pieces[i].begin));
            const std::string entry = expand(text, evaluation.scope_at(binding.instruction), build.file().escape).text;
            if (!contains(change.unwanted, entry) || (pieces.size() == 1 && entry.empty() && has(text, "$"))) continue;
            if (pieces.size() == 1) return without_pair(build, binding);
            return without_piece(build, binding, pieces, i, entry.empty(), change.separator);
        }
    }
    return std::nullopt;
}

Build ListEditor::with_change(Build build, const ValueChange& change) const {
    if (change.kept.empty()) return build;
    while (std::optional<Build> shorter = without_entry(build, change)) build = std::move(*shorter);
    if (change.front.empty() && change.back.empty()) return build;
    const std::vector<Binding> all = bindings(build);
    if (all.empty()) fail("there is no line to extend");
    const char escape = build.file().escape;
    const WrittenList list = written_list(all.back().assignment, change.separator.front(), escape);
    const auto written = [&](const std::string& text) {
        if (text == change.separator) return std::string();
        if (list.quote == '\'') return text;
        return list.quote == '"' ? escape_in_quotes(text, escape) : dockerfile_word(text, escape);
    };
    const std::size_t begin = list.pieces.front().begin;
    const std::size_t end = list.pieces.back().end;
    build = spliced(build, all.back(), end, end, written(change.separator + join(change.back, change.separator)));
    return spliced(build, all.back(), begin, begin, written(join(change.front, change.separator) + change.separator));
}

Build ListEditor::with_value(const Build& build, const std::string& value) const {
    const std::vector<Binding> all = bindings(build);
    if (all.empty()) return build;
    const Assignment& pair = all.back().assignment;
    return spliced(build, all.back(), pair.value_begin, pair.end, dockerfile_word(value, build.file().escape));
}

}  // namespace imgcheck
