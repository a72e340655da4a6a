#include "fix/solver.hpp"

#include "fix/bystanders.hpp"
#include "fix/independent_cures.hpp"
#include "fix/regression.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// A fix may reveal a fault that the first one hid, and that one another.
constexpr int most_follow_ups = 4;

/// Whether a finding with the same cause is still about all the same things, and as grave.
bool is_unchanged(const Finding& now, const Finding& before) {
    return now.libraries == before.libraries && now.items == before.items && now.impact == before.impact &&
           now.conditions == before.conditions && now.affected == before.affected;
}

}  // namespace

std::size_t affordable_findings(const Analysis& analysis) {
    constexpr std::size_t most_resolutions = 1000;
    constexpr std::size_t fewest_findings = 10;
    return std::max(fewest_findings, most_resolutions / (analysis.container->runs.size() + 1));
}

struct Solver::Trial {
    Changes edits;
    Analysis analysis;
    std::size_t side_changes = 0;
    /// It took further edits to mend what the first ones revealed.
    bool is_roundabout = false;
};

Solver::Solver(const ImageVariant& variant, const Analysis& analysis, bool may_link)
    : variant_(variant), analysis_(analysis), may_link_(may_link) {}

std::optional<Solver::Trial> Solver::try_edits(Changes edits, const Analysis& current, const Finding& finding,
                                               int depth, std::string& objection) const {
    Trial trial{.analysis = analyze(with_edits(variant_, edits))};
    trial.edits = std::move(edits);
    for (;; ++depth) {
        const Findings& findings = trial.analysis.findings;
        const Finding* left = find_same(findings, finding);
        if (left && is_unchanged(*left, finding)) return std::nullopt;
        // A program that now starts may show a lesser fault of its own, and that is still progress.
        const Finding* next = left ? left : first_regression(current.findings, findings);
        if (!next) break;
        const Finding* known = find_same(current.findings, *next);
        const bool is_own = std::ranges::all_of(next->affected, [&](const AffectedProgram& program) {
            return contains(finding.affected, program) || (known && contains(known->affected, program));
        });
        std::string ignored;
        std::optional<Trial> further = depth < most_follow_ups && is_own
                                           ? best_trial(trial.edits, trial.analysis, *next, depth + 1, ignored)
                                           : std::nullopt;
        if (!further && !left && is_own && next->severity < finding.severity) break;
        if (!further) {
            if (objection.empty()) {
                objection =
                    fmt::format("{}: {}", is_own ? "another fault would follow" : "another program needs the opposite",
                                next->message);
            }
            return std::nullopt;
        }
        trial = std::move(*further);
        trial.is_roundabout = true;
    }
    const SideEffects effects = side_effects(*analysis_.container, *trial.analysis.container);
    if (objection.empty()) objection = effects.harm;
    trial.side_changes = effects.changes;
    return effects.harm.empty() ? std::optional(std::move(trial)) : std::nullopt;
}

std::optional<Solver::Trial> Solver::best_trial(const Changes& done, const Analysis& current, const Finding& finding,
                                                int depth, std::string& objection) const {
    const std::size_t changes_so_far = side_effects(*analysis_.container, *current.container).changes;
    const auto cost = [](const Trial& trial) { return std::pair(trial.side_changes, trial.is_roundabout); };
    std::optional<Trial> best;
    for (const Remedy& remedy : finding.remedies) {
        const Changes& candidate = remedy.changes;
        const auto is_allowed = [&](const Change& edit) {
            return is_permitted(variant_, edit) && (may_link_ || edit.kind != Change::Kind::link);
        };
        if (candidate.empty() || remedy.takes_build() || !std::ranges::all_of(candidate, is_allowed)) continue;
        Changes edits = done;
        append(edits, candidate);
        std::optional<Trial> trial = try_edits(std::move(edits), current, finding, depth, objection);
        if (trial && (!best || cost(*trial) < cost(*best))) best = std::move(trial);
        if (best && cost(*best) <= std::pair(changes_so_far, false)) break;
    }
    return best;
}

Offer Solver::fix_for(const Finding& finding) const {
    Offer tested;
    if (std::optional<Trial> trial = best_trial({}, analysis_, finding, 0, tested.objection)) {
        tested.edits = std::move(trial->edits);
        tested.side_changes = trial->side_changes;
        if (!first_regression(analysis_.findings, trial->analysis.findings)) {
            tested.cleared = cleared_findings(analysis_.findings, trial->analysis.findings);
        }
    }
    return tested;
}

// A later step can make an earlier one needless.
Solver::Trial Solver::without_needless_steps(Trial state, const std::vector<std::size_t>& step_ends) const {
    for (std::size_t step = step_ends.size(); step > 1; --step) {
        Changes fewer = state.edits;
        fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(step > 2 ? step_ends[step - 3] : 0),
                    fewer.begin() + static_cast<std::ptrdiff_t>(step_ends[step - 2]));
        Analysis without = analyze(with_edits(variant_, fewer));
        if (first_regression(state.analysis.findings, without.findings)) continue;
        if (side_effects(*analysis_.container, *without.container).harm.empty()) {
            state = Trial{std::move(fewer), std::move(without)};
        }
    }
    return state;
}

FixPlan Solver::solve(const Filter& wanted) const {
    std::optional<Trial> state;
    const auto current = [&]() -> const Analysis& { return state ? state->analysis : analysis_; };
    std::map<std::string, std::string> objections;
    std::vector<std::size_t> step_ends;
    const auto is_open = [&](const Finding& one) {
        return one.first_edits() && !objections.contains(one.key()) && wanted(one);
    };
    std::size_t failures = 0;
    const auto is_next = [&](const Finding& one) {
        return (one.severity == Severity::error || failures < affordable_findings(analysis_)) && is_open(one);
    };
    std::vector<const Finding*> open;
    for (const Finding& finding : analysis_.findings) {
        if (is_open(finding)) open.push_back(&finding);
    }
    if (std::optional<IndependentCures> cures = find_independent_cures(variant_, analysis_, open)) {
        step_ends.push_back(cures->edits.size());
        state = Trial{std::move(cures->edits), std::move(cures->analysis)};
    }
    while (const Finding* finding = find_first(current().findings, is_next)) {
        std::optional<Trial> trial =
            best_trial(state ? state->edits : Changes(), current(), *finding, 0, objections[finding->key()]);
        if (!trial) {
            ++failures;
            continue;
        }
        step_ends.push_back(trial->edits.size());
        state = std::move(trial);
    }
    if (state) state = without_needless_steps(std::move(*state), step_ends);

    FixPlan plan{.edits = state ? state->edits : Changes(), .remaining = current().findings};
    for (const Finding* finding : cleared_findings(analysis_.findings, plan.remaining)) {
        if (finding->severity != Severity::note) plan.fixed.push_back(*finding);
    }
    for (Finding& finding : plan.remaining) {
        if (is_open(finding)) {
            finding.help = "no change was tried for this, after those for so many other findings had failed";
        } else if (!objections[finding.key()].empty()) {
            finding.notes.push_back("no change of variables is safe, because " + objections[finding.key()]);
        }
    }
    return plan;
}

}  // namespace imgcheck
