#include "scan/chosen_fix.hpp"

#include "support/lists.hpp"

namespace imgcheck {

ChosenFix::ChosenFix(const Scan& scan, bool is_local) {
    const auto is_dropped = [&](const Finding& finding) {
        return finding.ignored_because || finding.severity == Severity::note ||
               (is_local && finding.is_for_other_start());
    };
    plan = Solver(scan.variant, scan.analysis, !is_local).solve(std::not_fn(is_dropped));
    std::erase_if(plan.fixed, is_dropped);
    std::erase_if(plan.remaining, is_dropped);
    changes = NetChanges(scan.variant, plan.edits);
}

bool ChosenFix::leaves_errors() const {
    return std::ranges::count(plan.remaining, Severity::error, &Finding::severity) > 0;
}

Strings ChosenFix::unsimulated_commands() const {
    Strings commands;
    for (const Finding& finding : plan.remaining) {
        if (finding.severity == Severity::error && !finding.command().empty()) add_unique(commands, finding.command());
    }
    return commands;
}

}  // namespace imgcheck
