#include "rules/start/obstacles.hpp"

namespace imgcheck {
namespace {

Conditions conditions_for(const Doubt& doubt) {
    using enum Condition::Kind;
    switch (doubt.kind) {
    case Doubt::Kind::none: return {};
    case Doubt::Kind::mounted: return {{unless_mounted, doubt.subject}};
    case Doubt::Kind::installed: return {{unless_script_installs, doubt.subject}};
    case Doubt::Kind::path_set: return {{unless_script_sets_path, doubt.subject}};
    case Doubt::Kind::branch: return {{if_branch_runs, doubt.subject}};
    case Doubt::Kind::made: return {{if_described, "no earlier command of the start sees to it"}};
    case Doubt::Kind::asked_for: return {{if_described, "it is not among what " + doubt.subject + " asks for"}};
    case Doubt::Kind::replaced: return {{if_described, doubt.subject + ", which runs instead, will not do"}};
    case Doubt::Kind::unread: break;
    }
    return {{if_described, "it is not in " + doubt.subject + ", which could not be read"}};
}

}  // namespace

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
                        .conditions = conditions_for(obstacle.doubt),
                        .message = fmt::format("{}, so {}", cause, consequence),
                        .subject = obstacle.path.empty() ? obstacle.command : obstacle.path,
                        .layer = container.tree.layer_of(obstacle.path)};
    if (!obstacle.script.empty() && !obstacle.is_fatal) violation.notes.push_back(obstacle.script + " runs it");
    return violation;
}

}  // namespace imgcheck
