#include "fix/dockerfile_fix.hpp"

#include "dockerfile/variable_editor.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Ways to return to the user that is in force after `position`, plainest first. None if that user is unknown.
std::vector<Strings> ways_back_to_user(const Build& build, const BaseImage& base, std::size_t position) {
    std::string user = base.user.empty() ? "root" : base.user;
    if (user != unknown_value) user = dockerfile_word(user, build.file().escape);
    std::vector<std::size_t> positions = build.instructions();
    std::erase_if(positions, [&](std::size_t at) { return at > position; });
    for (const std::size_t at : positions) {
        if (build.file().instructions[at].keyword == "USER") user = build.file().instructions[at].arguments;
    }
    if (user == unknown_value) return {};
    // An ARG of an earlier stage may be out of scope.
    Strings declared_again;
    for (const std::size_t at : positions) {
        const Instruction& instruction = build.file().instructions[at];
        if (instruction.keyword != "ARG") continue;
        for (const Assignment& pair : build.file().assignments(instruction)) {
            if (find_name(user, pair.name) == std::string::npos) continue;
            declared_again.push_back("ARG " + instruction.arguments.substr(pair.begin, pair.end - pair.begin));
        }
    }
    declared_again.push_back("USER " + user);
    return {{"USER " + user}, declared_again};
}

struct Insertion {
    /// The instruction that the lines follow.
    std::size_t position;
    Strings lines;
};

/// Ways to run steps as root, at `position` or as soon after it as can be, plainest first.
std::vector<Insertion> ways_to_run_as_root(const Build& build, const BaseImage& base, std::size_t position,
                                           const Strings& steps) {
    Strings as_root{"USER root"};
    append(as_root, steps);
    std::vector<Insertion> ways{{position, steps}};
    for (const Strings& way_back : ways_back_to_user(build, base, position)) {
        ways.push_back({position, as_root});
        append(ways.back().lines, way_back);
    }
    // At the stage's next USER line, the user before it no longer matters.
    for (std::size_t at = position + 1; at < build.target().end; ++at) {
        if (build.file().instructions[at].keyword != "USER") continue;
        append(ways, {{at, steps}, {at - 1, as_root}});
        break;
    }
    return ways;
}

/// Notes what the user should know. The edit has an objection if it cannot be made safely.
VariableEdit with_variable(const Build& build, const Image& image, const NetChanges::Variable& variable,
                           std::size_t place, DockerfileFix& fix) {
    const auto& [name, old_value, value] = variable;
    const std::optional<std::string> current = image.environment.is_set(name) ? std::optional(old_value) : std::nullopt;
    const std::optional<VariableLookup> base = base_that_gives(build, image, name, current);
    if (has_been_edited_to(build, image, name, value) || (!base && base_that_gives(build, image, name, value))) {
        fix.notes.push_back(fmt::format("the Dockerfile already has the right {}: build the image again", name));
        return {build};
    }
    if (!base) {
        fail(
            "the Dockerfile cannot have produced the image's {}, so nothing was changed; build the image again, or "
            "give --target and --build-arg",
            name);
    }
    const std::optional<VariableEdit> edit = set_variable(build, {name, value, *base, place});
    if (!edit) {
        fix.is_partial = true;
        fix.notes.push_back(fmt::format(
            "{} is set by {}, and a Dockerfile cannot unset a variable: remove it there, or use --output", name,
            Evaluation(build, *base).environment().contains(name) ? "a shared stage or the base image"
                                                                  : "the base image"));
    } else if (edit->stops_inheriting) {
        fix.notes.push_back(fmt::format(
            "{} no longer inherits the base image's value, because an inherited entry had to go or move", name));
    }
    return edit.value_or(VariableEdit{build});
}

}  // namespace

std::size_t place_for_fix(const Build& build, const Image& image, const Findings& fixed) {
    const Stage& stage = build.target();
    std::size_t position = stage.begin;
    while (position + 1 < stage.end &&
           is_one_of(build.file().instructions[position + 1].keyword, {"ARG", "ENV", "LABEL"})) {
        ++position;
    }
    for (const Finding& finding : fixed) {
        position = std::max(position, instruction_of_layer(build, image, finding.layer).value_or(0));
    }
    return position;
}

std::size_t place_for_installs(const Build& build) {
    std::size_t position = build.target().begin;
    for (std::size_t at = position; at < build.target().end; ++at) {
        const Instruction& instruction = build.file().instructions[at];
        const bool checks = has(instruction.arguments, "imgcheck ") && !has(instruction.arguments, link_directory);
        if (is_one_of(instruction.keyword, {"RUN", "COPY", "ADD"}) && !checks) position = at;
    }
    return position;
}

VariableEdit with_root_steps(const Build& build, const BaseImage& base, std::size_t position, const Intent& intent) {
    Strings steps;
    for (const std::string& command : intent.commands) {
        if (printable(command) != command) {
            fail("`{}` cannot be written in a Dockerfile: it has a control character", printable(command));
        }
        const auto runs_it = [&](std::size_t at) { return build.file().instructions[at].arguments == command; };
        if (!command.empty() && std::ranges::none_of(build.instructions(), runs_it)) {
            add_unique(steps, "RUN " + command);
        }
    }
    if (steps.empty()) return {build};
    const std::vector<Insertion> ways = ways_to_run_as_root(build, base, position, steps);
    std::string objection;
    // A step that may not run as root is the last resort, even where the user accepts one.
    for (const bool is_unsafe : {false, true}) {
        if (is_unsafe && !intent.is_unsafe) break;
        for (const Insertion& way : ways) {
            const Build edited = with_lines(build, way.position, way.lines);
            objection = unintended_change(build, edited, base, {.commands = intent.commands, .is_unsafe = is_unsafe});
            if (objection.empty()) return {edited};
        }
    }
    return {build, false, "a step must run as root, and after it, " + objection};
}

DockerfileFix fix_dockerfile(const Build& build, const Image& image, const BaseImage& base, const NetChanges& changes,
                             const Findings& fixed, const Strings& commands) {
    DockerfileFix fix;
    VariableEdit edit{build};
    for (const NetChanges::Variable& variable : changes.variables) {
        if (edit.objection.empty()) {
            edit = with_variable(edit.build, image, variable, place_for_fix(edit.build, image, fixed), fix);
        }
    }
    if (edit.objection.empty() && (!changes.links.empty() || !commands.empty()) &&
        image.tree.real_path("/bin/sh").empty()) {
        edit.objection = "the image has no /bin/sh for a RUN step";
    }
    if (edit.objection.empty()) {
        edit = with_root_steps(edit.build, base, place_for_fix(edit.build, image, fixed),
                               {.commands = {changes.link_command()}});
    }
    if (edit.objection.empty()) {
        edit = with_root_steps(edit.build, base, place_for_installs(edit.build),
                               {.commands = commands, .is_unsafe = true});
    }
    fix.source = edit.build.file().source;
    if (edit.objection.empty()) return fix;
    // The changes were simulated together, so a part of them is not known to be safe.
    return {build.file().source,
            {fmt::format("the Dockerfile was not changed, because {}; make the change yourself, or use --output",
                         edit.objection)},
            true,
            true};
}

}  // namespace imgcheck
