#include "scan/chosen_fix.hpp"

#include "support/lists.hpp"

namespace imgcheck {

ChosenFix::ChosenFix(const Scan& scan, const ScanOptions& options, bool is_local) {
    const auto is_dropped = [&](Finding& finding) {
        return options.policy.judge(scan.image.target.text, finding) || finding.severity == Severity::note ||
               (is_local && finding.is_for_other_start());
    };
    plan = Solver(scan.variant, scan.analysis, !is_local).solve([&](Finding finding) { return !is_dropped(finding); });
    for (Findings* findings : {&plan.fixed, &plan.remaining}) {
        Findings kept;
        for (Finding& finding : *findings) {
            if (!is_dropped(finding)) kept.push_back(std::move(finding));
        }
        *findings = std::move(kept);
    }
    changes = Changes(scan.variant, plan.edits);
}

bool ChosenFix::leaves_errors() const {
    return std::ranges::count(plan.remaining, Severity::error, &Finding::severity) > 0;
}

Strings ChosenFix::unsimulated_commands() const {
    Strings commands;
    for (const Finding& finding : plan.remaining) {
        if (finding.severity == Severity::error && !finding.command.empty()) add_unique(commands, finding.command);
    }
    return commands;
}

}  // namespace imgcheck
