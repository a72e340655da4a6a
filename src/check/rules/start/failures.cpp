#include "rules/start/failures.hpp"

#include "shell/context.hpp"

namespace imgcheck {

std::vector<const StartFailure*> failures_of(const Diagnosis& diagnosis,
                                             std::initializer_list<StartFailure::Kind> kinds) {
    std::vector<const StartFailure*> found;
    for (const StartFailure& failure : diagnosis.container.start.failures) {
        if (contains(kinds, failure.kind)) found.push_back(&failure);
    }
    return found;
}

Violation violation_for(const Container& container, const StartFailure& failure, std::string_view cause) {
    std::string consequence = "the container does not start";
    if (!failure.script.empty()) consequence = failure.script + " fails";
    if (!failure.is_fatal) consequence = "that command fails, and the container goes on without it";
    Violation violation{.impact = failure.is_fatal ? Impact::failure : Impact::hazard,
                        .evidence = failure.evidence,
                        .message = fmt::format("{}, so {}", cause, consequence),
                        .subject = failure.path.empty() ? failure.command : failure.path,
                        .layer = container.tree.layer_of(failure.path)};
    if (!failure.replacement.empty()) {
        violation.conditions.push_back(
            {Condition::Kind::if_described, failure.replacement + ", which runs instead, will not do"});
    } else if (failure.is_in_branch) {
        violation.conditions.push_back({Condition::Kind::if_branch_runs, script_title(failure.script)});
    }
    if (!failure.script.empty() && !failure.is_fatal) violation.notes.push_back(failure.script + " runs it");
    return violation;
}

}  // namespace imgcheck
