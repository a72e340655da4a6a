#include "fix/dockerfile_fix.hpp"

#include "dockerfile/splice.hpp"
#include "dockerfile/variable_editor.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// After the step that brings the files, so that the cache of the steps before it holds and all later ones see the fix.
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

std::string user_after(const Build& build, const Image& image, std::size_t position) {
    std::optional<std::string> user;
    for (const std::size_t at : build.instructions()) {
        const Instruction& instruction = build.file().instructions[at];
        if (instruction.keyword == "USER") user = at <= position ? instruction.arguments : user.value_or("");
    }
    return user.value_or(image.user.empty() ? "" : dockerfile_word(image.user, build.file().escape));
}

Build with_commands(const Build& build, const Image& image, std::size_t position, const Strings& commands) {
    Strings added;
    for (const std::string& command : commands) {
        if (printable(command) != command) {
            fail("`{}` cannot be written in a Dockerfile: it has a control character", printable(command));
        }
        const auto runs_it = [&](std::size_t at) { return build.file().instructions[at].arguments == command; };
        if (!command.empty() && std::ranges::none_of(build.instructions(), runs_it)) {
            add_unique(added, "RUN " + command);
        }
    }
    if (added.empty()) return build;
    if (const std::string user = user_after(build, image, position); !is_one_of(before(user, ":"), {"", "root", "0"})) {
        added.insert(added.begin(), "USER root");
        added.push_back("USER " + user);
    }
    return build.with_source(insert_after(build.file(), build.file().instructions[position], added));
}

}  // namespace

DockerfileFix fix_dockerfile(Build build, const Image& image, const Changes& changes, const Findings& fixed,
                             const Strings& commands) {
    DockerfileFix fix;
    for (const auto& [name, old_value, value] : changes.variables) {
        const std::optional<std::string> current =
            image.environment.is_set(name) ? std::optional(old_value) : std::nullopt;
        const std::optional<VariableLookup> base = base_that_gives(build, image, name, current);
        const bool has_line =
            build.environment(lookup_in({}, [](const std::string&) { return inherited_value; })).contains(name);
        if (!base && base_that_gives(build, image, name, value)) {
            fix.notes.push_back(fmt::format("the Dockerfile already has the right {}: build the image again", name));
        } else if (!base) {
            fail(
                "the Dockerfile cannot have produced the image's {}, so nothing was changed; build the image again, or "
                "give --target and --build-arg",
                name);
        } else if (std::optional<VariableEdit> edit =
                       set_variable(build, {name, value, *base, place_for_fix(build, image, fixed)})) {
            if (edit->stops_inheriting) {
                fix.notes.push_back(fmt::format(
                    "{} no longer inherits the base image's value, because an inherited entry had to go or move",
                    name));
            }
            build = std::move(edit->build);
        } else {
            fix.is_partial = true;
            fix.notes.push_back(fmt::format(
                "{} is set by {}, and a Dockerfile cannot unset a variable: remove it there, or use --output", name,
                has_line ? "a shared stage or the base image" : "the base image"));
        }
    }
    build = with_commands(build, image, place_for_fix(build, image, fixed), {changes.link_command()});
    fix.source = with_commands(build, image, place_for_installs(build), commands).file().source;
    return fix;
}

}  // namespace imgcheck
