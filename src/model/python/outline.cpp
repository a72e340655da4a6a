#include "python/outline.hpp"

#include <algorithm>

#include "shell/marks.hpp"

namespace imgcheck {
namespace {

Steps parse_steps(std::string_view& rest, int depth) {
    Steps steps;
    while (!rest.empty()) {
        const std::string_view line = before(rest, "\n");
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.empty()) continue;
        Step step{.op = static_cast<Op>(line[0]), .text = line.substr(1)};
        if (step.op == Op::end) break;
        if (is_digit(line.back())) {
            step.line = static_cast<std::uint32_t>(parse_number(after(line, "\t")).value_or(0));
            step.text = before(step.text, "\t");
        }
        // A compound statement takes two levels.
        if (line[0] >= 'A' && line[0] <= 'Z' && depth < 4 * deepest_block) step.body = parse_steps(rest, depth + 1);
        steps.push_back(std::move(step));
    }
    return steps;
}

}  // namespace

Steps parse_outline(std::string_view outline) { return parse_steps(outline, 0); }

std::string short_hash(std::string_view name) { return hide_word(name).substr(hidden_length - 6); }

bool holds_step(const Steps& steps, Op op) {
    return std::ranges::any_of(
        steps, [&](const Step& step) { return step.op == op || (!is_function(step.op) && holds_step(step.body, op)); });
}

std::string_view take_word(std::string_view& text) {
    const std::string_view word = before(text, " ");
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
}

}  // namespace imgcheck
