#include "analysis/unknowns.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Whether the image's own copy of something that the start runs was judged in place of the mount's.
bool covers_application(const Container& container, const std::string& mount) {
    const auto is_covered = [&](const std::string& path) {
        return is_within(path, mount) || (!path.empty() && is_within(container.tree.real_path(path), mount));
    };
    for (const Invocation& invocation : container.start.invocations) {
        if (invocation.step == container.start.main_step && is_covered(invocation.arguments.front())) return true;
    }
    return std::ranges::any_of(container.python_commands, [&](const PythonCommand& command) {
        return command.is_main && std::ranges::any_of(command.imports->modules, [&](const ImportedModule& module) {
                   return module.is_certain && is_within(module.path, mount);
               });
    });
}

void add_mounts(const Container& container, Unknowns& unknowns) {
    const auto is_empty = [&](const std::string& path) {
        const Node* node = container.tree.find(path).node;
        return !node || (node->is_directory() && node->children.empty());
    };
    for (const std::string& mount : container.image.mounts) {
        unknowns.push_back({.what = fmt::format("what is mounted at {}{}", mount,
                                                is_empty(mount) ? "" : ": the image's own files there were judged"),
                            .effect = Unknown::Effect::changes,
                            .paths = {mount},
                            .is_routine = is_empty(mount),
                            .hides_application = covers_application(container, mount),
                            .unless = fmt::format("what is mounted at {} changes that", mount),
                            .settled_by = fmt::format("give its content with `--mount SOURCE:{}`", mount)});
    }
    for (const std::string& volume : container.image.volumes) {
        if (!is_empty(volume) || !volume.starts_with('/')) continue;
        unknowns.push_back({.what = "what is in the volume " + volume,
                            .effect = Unknown::Effect::adds,
                            .paths = {fold_path(volume)},
                            .is_routine = true,
                            .unless = fmt::format("the volume {} supplies it", volume),
                            .settled_by = "give the mounts with `--mount` or `--deployment`"});
    }
}

/// Python looks there before it looks in the image.
void add_callers_packages(const Container& container, Unknowns& unknowns) {
    const auto searches_home = [](const Run& run) {
        const Program& program = run.program;
        const Environment& environment = program.workload.environment;
        return program.python && program.python->prefix == program.python->base_prefix && program.is_primary() &&
               is_one_of(environment.get("PYTHONNOUSERSITE"), {"", "0"}) && environment.get("PYTHONUSERBASE").empty();
    };
    if (container.view && std::ranges::any_of(container.runs, searches_home)) {
        unknowns.push_back(
            {"the packages in the caller's ~/.local, which come before the image's; PYTHONNOUSERSITE=1 "
             "keeps them out"});
    }
}

}  // namespace

std::vector<Start> starts_of(const ImageVariant& variant, const Environment& environment) {
    const Circumstances& circumstances = variant.settings.circumstances;
    std::vector<Start> starts =
        find_starts(variant.image, variant.tree, environment, variant.settings.descriptions->variables(),
                    variant.settings.descriptions->launchers());
    if (circumstances.is_start_given) starts.resize(1);
    return starts;
}

Unknowns unknowns_of(const Container& container) {
    const Circumstances& circumstances = container.settings.circumstances;
    Unknowns unknowns = container.image.unknowns;
    add_mounts(container, unknowns);
    add_callers_packages(container, unknowns);
    append(unknowns, circumstances.unknowns());
    if (!circumstances.architectures.empty() || contains(container.image.listed_architectures, "arm64")) {
        const std::string wanted = circumstances.architectures.empty() ? "arm64" : circumstances.architectures.front();
        unknowns.push_back({.what = fmt::format("the image's build for {}, if it has one", wanted),
                            .effect = Unknown::Effect::adds,
                            .variables = {image_architecture},
                            .is_routine = true,
                            .unless = "its name also stands for such a build",
                            .settled_by = fmt::format("scan that build, with `--platform linux/{}`", wanted)});
    }
    append(unknowns, container.start.unknowns);
    if (const std::string& script = container.start.stopping_script; !script.empty()) {
        unknowns.push_back(
            {.what = fmt::format(
                 "why {} stops when it is given no variables or mounts: it was followed as if it went on", script),
             // A manifest gives all that the script will get.
             .hides_application = circumstances.is_start_given && circumstances.unread_variables.empty(),
             .settled_by = run_the_script});
    }
    for (const PythonCommand& command : container.python_commands) {
        Unknowns own = command.imports->unknowns;
        if (command.imports->handover && !command.invocation.hands_over) own.push_back(*command.imports->handover);
        for (Unknown& unknown : own) {
            unknown.moment.step = command.invocation.step;
            unknown.hides_application = unknown.hides_application && command.is_main;
            unknowns.push_back(std::move(unknown));
        }
    }
    for (const Run& run : container.runs) append(unknowns, run.program.unknowns);
    return unknowns;
}

}  // namespace imgcheck
