// From the steps that were followed to what a start means.
#include "start/launcher.hpp"
#include "support/lists.hpp"

namespace imgcheck {

// What replaces the container's own process, or else the last that is more than a chore.
const Launcher::Step* Launcher::main_step() const {
    const auto rank = [](const Step& step) {
        if (step.is_captured || step.role == Role::wrapper) return 0;
        if (step.role == Role::chore) return step.is_last ? 1 : 0;
        return (step.is_last ? 4 : 2) + (step.role == Role::unknown ? 0 : 1);
    };
    const Step* main = nullptr;
    for (const Step& step : steps_) {
        if (rank(step) > 0 && (!main || rank(step) >= rank(*main))) main = &step;
    }
    return main;
}

void Launcher::describe_variables(const Process& process, Start& start) {
    for (const auto& [name, variable] : process.variables) {
        if (!variable.is_exported || is_known(process.get(name))) continue;
        start.unclear_variables.try_emplace(name, script_title(variable.set_by));
        if (start.unclear_script.empty() && is_one_of(name, {"LD_LIBRARY_PATH", "LD_PRELOAD"})) {
            start.unclear_script = script_title(variable.set_by);
        }
    }
}

Start Launcher::result(const Trace& trace) {
    const Step* main = main_step();
    const Process& last = main ? main->process : process_;
    Start start{.environment = last.environment(), .installing_script = installing_script_, .skipped = skipped};
    const bool ends_idle =
        std::ranges::any_of(steps_, [](const Step& one) { return one.is_last && one.role == Role::chore; });
    start.is_open_ended = !main || main->role != Role::program || (ends_idle && !main->is_last);
    for (const auto& [name, variable] : last.variables) {
        if (!variable.set_by.empty() && is_known(last.get(name))) start.set_by[name] = variable.set_by;
    }
    describe_variables(last, start);
    start.user = last.user;
    start.reassigned_paths.assign(reassigned.begin(), reassigned.end());
    for (const Step& step : steps_) {
        // Two branches run the main command, each with a path of its own.
        const bool is_rival = main && step.is_last && step.arguments == main->arguments &&
                              step.process.get("LD_LIBRARY_PATH") != last.get("LD_LIBRARY_PATH");
        if (is_rival && start.unclear_script.empty()) start.unclear_script = script_title(step.script);
    }

    std::set<int> listed{main ? main->event : 0};
    const auto add = [&](const Step& step) {
        if (step.arguments.empty() || is_foreign(tree.find(step.arguments.front()).elf())) return;
        start.invocations.push_back({step.arguments, step.process.environment(), absolute_path(step.process, "."),
                                     trace.reached.contains(step.event), step.process.user,
                                     &step == main || trace.vital.contains(step.event)});
        if (step.role == Role::program && start.invocations.back().is_certain) describe_variables(step.process, start);
    };
    for (const Step& step : steps_) {
        if (listed.insert(step.event).second) add(step);
    }
    if (main) add(*main);

    std::ranges::stable_partition(obstacles_, std::logical_not(), &FoundObstacle::is_captured);
    for (auto& [obstacle, event, step, is_captured] : obstacles_) {
        if (is_captured && !trace.vital.contains(event)) continue;
        const bool is_of_main = main && !is_captured && step < steps_.size() && &steps_[step] == main;
        const bool is_reached = trace.reached.contains(event);
        // A script may well try an optional tool, and go on without it.
        const bool is_of_chore = step < steps_.size() && steps_[step].role == Role::chore;
        const bool stops = trace.vital.contains(event) || (is_of_main && is_reached && main->is_last);
        const bool matters = stops || is_of_main || (is_reached && !is_of_chore);
        if (!matters || !listed.insert(event).second) continue;
        if (!is_reached && obstacle.doubt.kind == Doubt::Kind::none) {
            obstacle.doubt = {Doubt::Kind::branch, script_title(obstacle.script)};
        }
        obstacle.is_fatal = obstacle.is_fatal && (stops || (is_of_main && !start.is_open_ended));
        start.obstacles.push_back(std::move(obstacle));
    }
    return start;
}

}  // namespace imgcheck
