// What must hold:
//   - apart from ENV, ARG and USER, the files have the same instructions, and each runs as the same user;
//   - an instruction that names a variable sees the same value, and so expands to the same text;
//   - a RUN step sees the same variables, except that LD_LIBRARY_PATH may gain entries and lose an empty one;
//   - the stage ends with the same user and the same variables, except for the change that is meant.
#include "dockerfile/stage_comparison.hpp"

#include <algorithm>
#include <iterator>

#include "dockerfile/quotation.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

bool only_sets_state(const Instruction& instruction) { return is_one_of(instruction.keyword, {"ENV", "ARG", "USER"}); }

std::string whole_text(const Instruction& step) {
    return join({step.keyword, join(step.flags, " "), step.arguments, join(step.heredocs, "\n")}, "\n");
}

bool needs_root(const Instruction& step) {
    static const Strings for_root = words("apt apt-get dnf yum microdnf zypper apk useradd groupadd");
    const std::string text = whole_text(step);
    return step.keyword == "RUN" && !has(text, "sudo") &&
           std::ranges::any_of(words(text), [](const std::string& word) { return contains(for_root, word); });
}

bool only_gains_entries(const std::string& old_list, const std::string& new_list) {
    const Strings old = words(old_list, ":");
    auto next = old.begin();
    for (const std::string& entry : split(new_list, ":")) next += next != old.end() && *next == entry ? 1 : 0;
    return next == old.end();
}

bool is_same_value(const std::string& name, const Intent::Value& old, const Intent::Value& now) {
    return old == now || (is_path_list(name) && name != "PATH" && old.value_or("") == now.value_or(""));
}

}  // namespace

std::optional<StepPairs> pair_steps(const Dockerfile& original, const Dockerfile& edited, const Strings& commands) {
    StepPairs pairs;
    const auto end = original.instructions.end();
    auto next = std::find_if_not(original.instructions.begin(), end, only_sets_state);
    for (std::size_t at = 0; at < edited.instructions.size(); ++at) {
        const Instruction& step = edited.instructions[at];
        if (only_sets_state(step)) continue;
        if (next != end && whole_text(*next) == whole_text(step)) {
            pairs[at] = static_cast<std::size_t>(next - original.instructions.begin());
            next = std::find_if_not(next + 1, end, only_sets_state);
        } else if (step.keyword == "RUN" && contains(commands, step.arguments)) {
            pairs[at] = std::nullopt;
        } else {
            return std::nullopt;
        }
    }
    return next == end ? std::optional(pairs) : std::nullopt;
}

bool StageComparison::is_meant(const std::string& name) const { return is_related && contains(intent.variables, name); }

bool StageComparison::may_see(const Instruction& step, const std::string& name, const Intent::Value& was,
                              const Intent::Value& is) const {
    if (find_name(whole_text(step), name) != std::string::npos) return false;
    if (step.keyword != "RUN") return true;
    const bool is_new_argument = !was && !contains(intent.variables, name) && !has(original.file().source, name);
    if (!is_meant(name)) return is_new_argument;
    return is_check_step(step) || (name == "LD_LIBRARY_PATH" && only_gains_entries(was.value_or(""), is.value_or("")));
}

std::string StageComparison::step_difference(std::size_t old_position, std::size_t position,
                                             const Strings& names) const {
    const Instruction& step = edited.file().instructions[position];
    const auto shown = [&] { return shortened(quote_instruction(step.keyword + " " + step.arguments), 50); };
    if (old.user_at(old_position).value_or(base_user) != now.user_at(position).value_or(base_user)) {
        return fmt::format("`{}` would run as another user", shown());
    }
    // These see none of the stage's variables during the build.
    if (is_one_of(step.keyword, {"FROM", "CMD", "ENTRYPOINT", "HEALTHCHECK", "ONBUILD", "SHELL"})) return {};
    for (const std::string& name : names) {
        const Intent::Value was = old.seen_at(old_position, name);
        const Intent::Value is = now.seen_at(position, name);
        if (was != is && !may_see(step, name, was, is)) return fmt::format("`{}` would see another {}", shown(), name);
    }
    return {};
}

std::string StageComparison::image_difference(const Strings& names) const {
    const Stage& stage = edited.target();
    const std::string image = stage.name.empty() ? "the image" : fmt::format("the stage `{}`", stage.name);
    if (old.user_at(original.target().end).value_or(base_user) != now.user_at(stage.end).value_or(base_user)) {
        return image + " would run as another user";
    }
    for (const std::string& name : names) {
        const Intent::Value was = old.in_image(name);
        const Intent::Value is = now.in_image(name);
        if (is_same_value(name, was, is)) continue;
        if (!is_meant(name)) return fmt::format("{} would change in {}", name, image);
        if (intent.accepts && !intent.accepts(was, is)) {
            return fmt::format("more of {} would change in {} than is meant", name, image);
        }
    }
    return {};
}

bool StageComparison::runs_as_root(std::size_t position) const {
    const std::string user = now.user_at(position).value_or(base_user);
    if (user != unknown_value) return is_one_of(before(user, ":"), {"", "root", "0"});
    // The user of a base that was not read must be root if the build already depends on that.
    return intent.is_unsafe || std::ranges::any_of(original.instructions(), [&](std::size_t at) {
               return !old.user_at(at) && needs_root(original.file().instructions[at]);
           });
}

std::string StageComparison::difference(const StepPairs& pairs) const {
    Strings names;
    std::ranges::set_union(old.names(), now.names(), std::back_inserter(names));
    for (auto pair = pairs.lower_bound(edited.target().begin); pair != pairs.lower_bound(edited.target().end); ++pair) {
        const auto& [position, old_position] = *pair;
        if (!old_position && !runs_as_root(position)) return "the added step might not run as root";
        std::string found = old_position ? step_difference(*old_position, position, names) : "";
        if (!found.empty()) return found;
    }
    return image_difference(names);
}

}  // namespace imgcheck
