#include "rules/driver/driver_choice.hpp"

#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

void add_choice(const Container& container, const Run& run, const LoadedObject& winner,
                std::vector<DriverChoice>& choices) {
    Violation violation =
        run.program.title.empty() ? Violation{.reach = Reach::possible} : violation_for(run.program, "");
    violation.library = driver_library(winner.name)->soname;
    violation.subject = dir_name(winner.real_path);
    violation.notes.push_back(winner_note(container, run.resolution, winner));
    violation.remedies = ways_to_drop(container, winner);
    if (winner.route.via == Via::environment) {
        violation.variable = library_path;
        violation.help = fmt::format("take {} off LD_LIBRARY_PATH", dir_name(winner.path));
    } else if (winner.route.via == Via::cache) {
        violation.help = fmt::format("take {} out of /etc/ld.so.conf.d", dir_name(winner.path));
    } else {
        violation.help = fmt::format("delete {} from the final image", winner.path);
    }
    const Node* node = container.tree.entry(winner.path);
    if (node && violation.variable.empty()) violation.layer = node->layer;
    // Only the feature is lost when it is not libcuda itself.
    if (violation.library != cuda_driver) violation.impact = Impact::hazard;
    choices.push_back({std::move(violation), winner.path, Version::parse(library_suffix(winner.real_path))});
}

/// A script runs it with a path of its own, and goes on if it fails.
bool is_probe(const Container& container, const Program& program) {
    const Environment& environment = program.workload.environment;
    return environment.get(library_path) != container.start.environment.get(library_path) &&
           std::ranges::any_of(container.start.invocations, [&](const Invocation& one) {
               return one.arguments.front() == program.workload.executable && !one.is_main && !one.script.empty() &&
                      !(one.is_vital && one.is_certain);
           });
}

void add_choices(const Container& container, const Run& run, DriverKind kind, std::vector<DriverChoice>& choices) {
    std::string reported;
    for (const char* name : {"libcuda.so*", "libnvidia-ml.so*"}) {
        const LoadedObject* winner = find_first(
            run.resolution.objects, [&](const LoadedObject& one) { return matches(name, base_name(one.name)); });
        if (!winner || dir_name(winner->path) == reported ||
            driver_kind(container.system.tree.find(winner->path)) != kind) {
            continue;
        }
        reported = dir_name(winner->path);
        add_choice(container, run, *winner, choices);
    }
}

}  // namespace

std::vector<DriverChoice> drivers_that_win(const Container& container, DriverKind kind) {
    std::vector<DriverChoice> choices;
    if (container.host.has_no_gpu || !container.has_cuda()) return choices;
    for (const Run& run : container.runs) {
        if (kind != DriverKind::compat || !is_probe(container, run.program)) add_choices(container, run, kind, choices);
    }
    if (!choices.empty()) return choices;
    Program shell{.workload = {"/bin/sh", container.start.environment, container.image.working_directory}};
    shell.open({cuda_driver}, Weight::gpu);
    shell.open({"libnvidia-ml.so.1"}, Weight::gpu);
    add_choices(container, container.run(std::move(shell)), kind, choices);
    return choices;
}

}  // namespace imgcheck
