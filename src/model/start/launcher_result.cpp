// From the steps that were followed to what a start means.
#include "start/launcher.hpp"
#include "start/programs.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

Unknown unclear_variable(const std::string& name, const std::string& script, const std::optional<Strings>& entries) {
    const bool is_path = name == "*" || is_path_list(name) || name == "LD_PRELOAD";
    return {.what = fmt::format("what {} makes of {}", script, name == "*" ? "the variables" : name),
            .effect = Unknown::Effect::adds,
            .variables = {name},
            .directories = is_path_list(name) ? entries.value_or(Strings()) : Strings(),
            .moment = {.step = 1},
            .is_routine = true,
            .unless = script + (is_path ? " mends the path in a way that imgcheck cannot follow"
                                        : " gives the variable a value that imgcheck cannot work out"),
            .settled_by = run_the_script};
}

}  // namespace

// What replaces the container's own process, or else the last that is more than a utility.
Launcher::Step* Launcher::main_step(std::size_t first) {
    const auto rank = [](const Step& step) {
        if (step.is_captured || step.role == Role::wrapper) return 0;
        if (step.role == Role::utility) return step.is_last ? 1 : 0;
        return (step.is_last ? 4 : 2) + (step.role == Role::unknown ? 0 : 1);
    };
    Step* main = nullptr;
    for (Step& step : std::span(steps_).subspan(first)) {
        if (rank(step) > 0 && (!main || rank(step) >= rank(*main))) main = &step;
    }
    return main;
}

void Launcher::note_variables(const Process& process, Start& start) const {
    if (!process.unclear_script.empty()) {
        Unknown any = unclear_variable("*", process.unclear_script, {});
        // Those that steer loading have marks of their own if they are in doubt.
        any.spared_variables = steering;
        append(any.variables, {"PATH", "PYTHONPATH"});
        add_unique(start.unknowns, any);
    }
    for (const auto& [name, variable] : process.variables) {
        // One that no script has set came unknown from a manifest.
        if (!variable.is_exported || is_known(process.get(name)) || variable.set_by.empty()) continue;
        add_unique(start.unknowns, unclear_variable(name, variable.set_by, variable.uncertain_entries));
    }
}

/// Two branches may run the main command, each with a path of its own.
void Launcher::note_rivals(const Step& main, Start& start) const {
    for (const Step& step : steps_) {
        for (const char* name : {"LD_LIBRARY_PATH", "PYTHONPATH"}) {
            if (!step.is_last || step.arguments != main.arguments || step.process.get(name) == main.process.get(name)) {
                continue;
            }
            const auto entries = entries_in_doubt({{step.process.get(name)}}, {{main.process.get(name)}});
            add_unique(start.unknowns, unclear_variable(name, script_title(step.script), entries));
        }
    }
}

void Launcher::note_lost_way(const Step* main, Start& start) const {
    // A script that was only partly read may well have a main command that was not seen.
    const bool is_lost = main && main->role != Role::utility ? main->role == Role::unknown : skips > 0;
    if (!is_lost || std::ranges::any_of(start.unknowns, &Unknown::hides_application)) return;
    start.unknowns.push_back({.what = fmt::format("which program {} starts", script_title(main ? main->script : "")),
                              .is_routine = true,
                              .hides_application = true,
                              .settled_by = name_the_application});
}

Start Launcher::result(const Trace& trace) {
    const Step* main = main_step();
    const Process& last = main ? main->process : process_;
    Start start{.environment = last.environment(), .unknowns = unknowns, .ldconfig_directories = ldconfig_directories_};
    const bool ends_idle =
        std::ranges::any_of(steps_, [](const Step& one) { return one.is_last && one.role == Role::utility; });
    start.is_open_ended = !main || main->role != Role::program || (ends_idle && !main->is_last);
    for (const auto& [name, variable] : last.variables) {
        if (!variable.set_by.empty() && is_known(last.get(name))) start.set_by[name] = variable.set_by;
    }
    note_variables(last, start);
    start.user = last.user;
    start.reassigned_paths.assign(reassigned.begin(), reassigned.end());
    if (main) note_rivals(*main, start);
    if (main && main->role == Role::program) start.main_step = main->serial;
    note_lost_way(main, start);

    std::set<int> listed{main ? main->event : 0};
    const auto add = [&](const Step& step) {
        if (step.arguments.empty() || is_foreign(tree.find(step.arguments.front()).elf())) return;
        start.invocations.push_back({step.arguments, step.process.environment(), absolute_path(step.process, "."),
                                     trace.reached.contains(step.event), step.process.user,
                                     &step == main || trace.vital.contains(step.event), step.serial, step.script,
                                     step.role == Role::program && (&step == main || step.is_service),
                                     step.hands_over});
        if (step.role == Role::program && start.invocations.back().is_certain) note_variables(step.process, start);
    };
    for (const Step& step : steps_) {
        if (listed.insert(step.event).second) add(step);
    }
    if (main) add(*main);

    std::ranges::stable_partition(failures_, std::logical_not(), &FoundFailure::is_captured);
    for (auto& [failure, event, step, is_captured] : failures_) {
        if (is_captured && !trace.vital.contains(event)) continue;
        const bool is_of_main = main && !is_captured && step < steps_.size() && &steps_[step] == main;
        const bool is_reached = trace.reached.contains(event);
        // A script may well try an optional tool, and go on without it.
        const bool is_of_utility = step < steps_.size() && steps_[step].role == Role::utility;
        const bool stops = trace.vital.contains(event) || (is_of_main && is_reached && main->is_last);
        const bool matters = stops || is_of_main || (is_reached && !is_of_utility);
        if (!matters || !listed.insert(event).second) continue;
        failure.is_in_branch = !is_reached;
        failure.is_fatal = failure.is_fatal && (stops || (is_of_main && !start.is_open_ended));
        start.failures.push_back(std::move(failure));
    }
    return start;
}

}  // namespace imgcheck
