// Edits are tried from the least invasive on. One is taken if it gives the value, and if the proof finds that it
// changes nothing else:
//   1. take entries out of, and add entries to, the lists that the ENV lines already have;
//   2. give the deciding ENV line the whole value, or turn a line that must go into an ARG;
//   3. repeat the ENV lines below the steps that need their old value, and edit the copies;
//   4. add an ENV line.
#include "dockerfile/variable_editor.hpp"

#include <ranges>

#include "dockerfile/list_editor.hpp"
#include "dockerfile/proof.hpp"
#include "dockerfile/splice.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// How many of a variable's last ENV pairs an edit may start from.
constexpr std::size_t most_starts = 6;

std::string with_reference_renamed(std::string text, const std::string& name, const std::string& other) {
    for (std::size_t at = find_name(text, name); at != std::string::npos; at = find_name(text, name, at + 1)) {
        const std::string_view start = std::string_view(text).substr(0, at);
        if (start.ends_with('$') || start.ends_with("${")) text.replace(at, name.size(), other);
    }
    return text;
}

class VariableEditor {
public:
    VariableEditor(const Build& build, const VariableChange& change)
        : original_(build),
          change_(change),
          evaluation_(build, change.base),
          old_value_(evaluation_.in_image(change.name)),
          value_change_(change.name, old_value_, change.value),
          lists_(change.name, change.base) {
        for (const Binding& binding : evaluation_.bindings()) {
            if (binding.assignment.name == change.name) bindings_.push_back(binding);
        }
    }

    std::optional<VariableEdit> edit() const {
        if (has_value(original_)) return VariableEdit{original_};
        const BaseImage base{change_.knows_base ? change_.base : nullptr};
        const Intent intent{{change_.name}, [&](const Intent::Value& was, const Intent::Value& is) {
                                return value_change_.covers(was, is);
                            }};
        std::optional<VariableEdit> best;
        for (const Attempt& attempt : attempts()) {
            try {
                const Build edited = attempt();
                if (!has_value(edited)) continue;
                const bool stops_inheriting = inherits(original_) && !inherits(edited);
                const bool has_edit = best && best->objection.empty();
                if (has_edit && stops_inheriting) continue;
                const std::string objection = unintended_change(original_, edited, base, intent);
                if (objection.empty() && !stops_inheriting) return VariableEdit{edited};
                if (!has_edit) {
                    best = objection.empty() ? VariableEdit{edited, true} : VariableEdit{original_, false, objection};
                }
            } catch (const Error&) {
                continue;  // unusual quoting, or a value that is not known, defeated this form of edit
            }
        }
        return best;
    }

private:
    using Attempt = std::function<Build()>;

    std::vector<Attempt> attempts() const {
        const std::string value = change_.value.value_or("");
        const bool is_list = !value_change_.separator.empty();
        const auto starts =
            std::views::iota(bindings_.size() - std::min(bindings_.size(), most_starts), bindings_.size());
        const std::size_t last_binding = bindings_.empty() ? 0 : bindings_.back().instruction;
        const std::size_t after_steps = std::max(last_binding, last_build_step(original_));
        const std::size_t stage_end = original_.target().end - 1;

        std::vector<Attempt> all;
        all.emplace_back(
            [=, this] { return value.empty() ? lists_.without_pairs(original_) : edit_lists(original_, 0); });
        for (const std::size_t start : std::views::reverse(starts)) {
            all.emplace_back([=, this] { return edit_lists(original_, bindings_[start].instruction); });
        }
        all.emplace_back([=, this] { return lists_.with_value(original_, value); });
        if (!change_.value && !is_list) all.emplace_back([this] { return as_arguments(); });
        for (const std::size_t position : {after_steps, stage_end}) {
            for (const std::size_t start : std::views::reverse(starts)) {
                if (is_list && !value_change_.only_adds()) {
                    all.emplace_back([=, this] { return repeat_from(start, position); });
                }
            }
        }
        for (const std::size_t place : {change_.new_line_after, after_steps, stage_end}) {
            const std::size_t position = std::max({place, last_binding, original_.target().begin});
            all.emplace_back([=, this] {
                return with_lines(original_, position,
                                  {env_line(change_.name, old_value_.value_or(""), value, original_.file().escape)});
            });
            all.emplace_back([=, this] { return with_lines(original_, position, conditional_lines()); });
        }
        return all;
    }

    bool has_value(const Build& build) const {
        const std::optional<std::string> value = Evaluation(build, change_.base).in_image(change_.name);
        return value == change_.value ||
               (is_path_list(change_.name) && value.value_or("") == change_.value.value_or(""));
    }

    bool inherits(const Build& build) const {
        const VariableLookup marked = lookup_in({{change_.name, unknown_value}}, change_.base);
        return !change_.base(change_.name).value_or("").empty() &&
               has(Evaluation(build, marked).in_image(change_.name).value_or(""), unknown_value);
    }

    Build edit_lists(const Build& build, std::size_t first) const {
        return ListEditor(change_.name, change_.base, first).with_change(build, value_change_);
    }

    std::string written(const Binding& binding) const {
        const Assignment& pair = binding.assignment;
        return original_.file().instructions[binding.instruction].arguments.substr(pair.begin, pair.end - pair.begin);
    }

    /// The steps of the build see an ARG, and the image does not.
    Build as_arguments() const {
        Build build = original_;
        const std::vector<Binding> own = lists_.bindings(build);
        for (const Binding& binding : std::views::reverse(own)) {
            build = with_lines(build, binding.instruction,
                               {fmt::format("ARG {}={}", change_.name, binding.assignment.value)});
        }
        return lists_.without_pairs(build);
    }

    /// What the first of the repeated pairs inherits is gone by then, so an ARG keeps it.
    Build repeat_from(std::size_t start, std::size_t position) const {
        std::string saved = "INHERITED_" + change_.name;
        while (has(original_.file().source, saved)) saved += "_";
        Strings copies;
        for (std::size_t i = start; i < bindings_.size(); ++i) copies.push_back("ENV " + written(bindings_[i]));
        copies.front() = with_reference_renamed(copies.front(), change_.name, saved);
        const Build build = with_lines(original_, position, copies);
        if (!has(copies.front(), saved)) return edit_lists(build, position + 1);
        const std::string keeper = fmt::format("ARG {}=${{{}}}", saved, change_.name);
        return edit_lists(with_lines(build, bindings_[start].instruction - 1, {keeper}), position + 2);
    }

    /// Right whether or not the variable has a value by then.
    Strings conditional_lines() const {
        const std::string& name = change_.name;
        const std::string& separator = value_change_.separator;
        const char escape = original_.file().escape;
        const std::string front = escape_in_quotes(join(value_change_.front, separator), escape);
        const std::string back = escape_in_quotes(join(value_change_.back, separator), escape);
        std::string value = fmt::format("${{{0}:+${0}{1}}}{2}", name, separator, back);
        if (!front.empty()) {
            value =
                fmt::format("{2}${{{0}:+{1}${0}}}{3}{4}", name, separator, front, back.empty() ? "" : separator, back);
        }
        if (separator.empty()) {
            value = fmt::format("${{{}:-{}}}", name, escape_in_quotes(change_.value.value_or(""), escape));
        }
        const std::string line = fmt::format("ENV {}=\"{}\"", name, value);
        // An ARG keeps BuildKit's UndefinedVar check quiet.
        return old_value_ ? Strings{line} : Strings{"ARG " + name, line};
    }

    const Build& original_;
    const VariableChange& change_;
    Evaluation evaluation_;
    std::optional<std::string> old_value_;
    ValueChange value_change_;
    ListEditor lists_;
    /// All the variable's pairs, those of shared stages too.
    std::vector<Binding> bindings_;
};

}  // namespace

std::optional<VariableEdit> set_variable(const Build& build, const VariableChange& change) {
    // Refuses what cannot be written at all.
    escape_in_quotes(replace_all(change.value.value_or(""), unknown_value, ""), '\\');
    return VariableEditor(build, change).edit();
}

Build with_lines(const Build& build, std::size_t position, const Strings& new_lines) {
    return build.with_source(insert_after(build.file(), build.file().instructions.at(position), new_lines));
}

std::size_t last_build_step(const Build& build) {
    std::size_t last = 0;
    for (const std::size_t position : build.instructions()) {
        const Instruction& instruction = build.file().instructions[position];
        if (instruction.keyword == "RUN" && !is_check_step(instruction)) last = position;
    }
    return last;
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
