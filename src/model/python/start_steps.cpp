#include "python/start_steps.hpp"

#include <cstring>

#include "python/handover.hpp"
#include "python/outline.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// In any statement, whether or not it runs.
Strings environ_assignments(std::string_view source) {
    constexpr std::string_view mark = "environ";
    constexpr std::size_t most_names = 100;
    Strings names;
    while (const void* found = memmem(source.data(), source.size(), mark.data(), mark.size())) {
        source.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(found) - source.data()) + mark.size());
        const std::string_view rest = source.substr(0, 100);
        const bool assigns = rest.starts_with('[') && matches("=[!=]*", trim(after(rest, "]")));
        if (!assigns && !rest.starts_with(".setdefault(") && !rest.starts_with(".update(")) continue;
        const std::string_view key = trim(rest.substr(rest.find_first_of("[(") + 1));
        const std::string_view name = matches("[\"']*", key) ? before(key.substr(1), key.substr(0, 1)) : "";
        add_unique(names, is_variable_name(name) && names.size() < most_names ? std::string(name) : "*");
    }
    return names;
}

std::optional<std::string_view> start_step(std::string_view outline, Op op) {
    for (; !outline.empty() && outline.front() != '\n'; outline = after(outline, "\n")) {
        if (outline.front() == static_cast<char>(op)) return before(outline.substr(1), "\n");
    }
    return std::nullopt;
}

}  // namespace

std::string start_steps(std::string_view source, bool may_replace_process) {
    constexpr std::size_t longest_header = 2 << 10;
    constexpr std::size_t largest_start_script = 16 << 10;
    std::string steps;
    const auto add = [&](Op op, const std::string& text) { steps += static_cast<char>(op) + text + "\n"; };
    if (has(source.substr(0, longest_header), "# /// script")) add(Op::lists_needs, "");
    if (const Strings names = environ_assignments(source); !names.empty()) add(Op::sets_variables, join(names, " "));
    if (may_replace_process && source.size() <= largest_start_script) {
        add(Op::handover, Json(translate_handover(source)).compact());
    }
    return steps;
}

bool lists_needs(std::string_view outline) { return start_step(outline, Op::lists_needs).has_value(); }

Strings variables_set_in(std::string_view outline) {
    return words(start_step(outline, Op::sets_variables).value_or(""));
}

std::string handover_script(std::string_view outline) {
    return Json::try_parse(start_step(outline, Op::handover).value_or("")).value_or(Json()).text();
}

}  // namespace imgcheck
