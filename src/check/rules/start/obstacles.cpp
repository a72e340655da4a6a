#include "rules/start/obstacles.hpp"

#include "shell/context.hpp"

namespace imgcheck {

std::vector<const Obstacle*> obstacles_of(const Diagnosis& diagnosis, std::initializer_list<Obstacle::Kind> kinds) {
    std::vector<const Obstacle*> found;
    for (const Obstacle& obstacle : diagnosis.container.start.obstacles) {
        if (contains(kinds, obstacle.kind)) found.push_back(&obstacle);
    }
    return found;
}

Violation violation_for(const Container& container, const Obstacle& obstacle, std::string_view cause) {
    std::string consequence = "the container does not start";
    if (!obstacle.script.empty()) consequence = obstacle.script + " fails";
    if (!obstacle.is_fatal) consequence = "that command fails, and the container goes on without it";
    Violation violation{.impact = obstacle.is_fatal ? Impact::failure : Impact::hazard,
                        .evidence = obstacle.evidence,
                        .message = fmt::format("{}, so {}", cause, consequence),
                        .subject = obstacle.path.empty() ? obstacle.command : obstacle.path,
                        .layer = container.tree.layer_of(obstacle.path)};
    if (!obstacle.replacement.empty()) {
        violation.conditions.push_back(
            {Condition::Kind::if_described, obstacle.replacement + ", which runs instead, will not do"});
    } else if (obstacle.is_in_branch) {
        violation.conditions.push_back({Condition::Kind::if_branch_runs, script_title(obstacle.script)});
    }
    if (!obstacle.script.empty() && !obstacle.is_fatal) violation.notes.push_back(obstacle.script + " runs it");
    return violation;
}

}  // namespace imgcheck
