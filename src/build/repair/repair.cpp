#include "repair/repair.hpp"

#include <set>

#include "cuda/components.hpp"
#include "cuda/followers.hpp"
#include "fix/regression.hpp"
#include "repair/plan_writer.hpp"
#include "repair/searches.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// One cure may bring out another fault, and that one a third.
constexpr int deepest_follow_up = 3;

/// The remedy as edits of requirements and of apt's lists, if it can be said so.
std::optional<PackagePlan> as_edits(const Trial& from, const Finding& finding, const Remedy& remedy) {
    PackagePlan plan = from.plan;
    Strings removed;
    for (const Change& change : remedy.changes) {
        using enum Change::Kind;
        if (change.kind == install_with_system) {
            add_unique(plan.system_packages, change.name);
        } else if (change.kind == uninstall_wheel) {
            if (from.wheel(remedy.python, change.name)) removed.push_back(change.name);
        } else if (change.kind <= reinstall_wheel && !change.name.starts_with('-') && removed.size() < 2) {
            plan.add({Requirement::parse(change.name), remedy.python, finding.package,
                      join(std::exchange(removed, {}), "")});
        } else {
            return std::nullopt;
        }
    }
    return plan;
}

/// Whether it may cost one of the image's own programs its start or the GPU, and the policy has not lowered it.
bool is_grave(const Finding& finding) {
    // Few programs profile or compile, but most models have a convolution.
    return (finding.impact == Impact::failure || finding.feature == feature::convolution) &&
           finding.reach >= Reach::intended && !finding.lowered_by && finding.severity == finding.own_severity;
}

std::string title_of(const Remedy& remedy) {
    Strings names;
    for (const Change& change : remedy.changes) {
        if (change.kind != Change::Kind::uninstall_wheel) names.push_back(change.name);
    }
    return join(names, " ");
}

class Repairer {
public:
    explicit Repairer(const RepairRequest& request) : request_(request), trials_(request) {}

    Repair run() {
        // It fails where a preview has not done its job.
        if (!request_.dockerfile_for) report_on_preview(trials_.original->scan, request_.scan);
        SharedTrial current = trials_.original;
        const auto is_next = [&](const Finding& one) { return is_wanted(one) && !verdicts_.contains(one.key()); };
        while (const Finding* finding = find_first(current->findings(), is_next)) {
            trials_.objection.clear();
            advice_.clear();
            const SharedTrial cured = cure(*current, *finding, 0);
            Strings& verdict = verdicts_[finding->key()] = advice_;
            if (cured) verdict.clear();
            if (!cured && verdict.empty() && !trials_.objection.empty()) {
                verdict = {"no repair was proved: " + trials_.objection};
            }
            if (cured) current = cured;
        }
        Repair repair = conclude(with_nvidias_wheels_pinned(current));
        const bool has_errors = std::ranges::count(repair.remaining, Severity::error, &Finding::severity) > 0;
        if (has_errors && !trials_.network_failure.empty()) throw Error(trials_.network_failure);
        return repair;
    }

private:
    bool is_wanted(const Finding& finding) const {
        return std::ranges::any_of(finding.remedies, &Remedy::takes_build) &&
               (finding.severity == Severity::error || is_grave(finding) || request_.scan.policy.fail_on == "warning");
    }

    SharedTrial cure(const Trial& from, const Finding& finding, int depth) {
        const Acceptance accept = [&](const SharedTrial& trial) { return settle(from, finding, trial, depth); };
        SharedTrial obstructed;
        for (const Remedy& remedy : finding.remedies) {
            SharedTrial trial = remedy.takes_build() ? apply(from, finding, remedy, accept) : nullptr;
            if (!trial) continue;
            if (trial->files.obstacles.size() == from.files.obstacles.size()) return trial;
            if (depth == 0) advise(*trial);
            if (!obstructed) obstructed = trial;
        }
        return depth == 0 ? nullptr : obstructed;
    }

    SharedTrial apply(const Trial& from, const Finding& finding, const Remedy& remedy, const Acceptance& accept) {
        if (const Change& change = remedy.changes.front(); change.takes_search()) {
            Search search(trials_, from, finding, remedy, accept);
            if (change.kind == Change::Kind::find_index) return search.for_index();
            if (change.kind == Change::Kind::find_system_package) return search.for_system_packages();
            SharedTrial trial = search.for_release();
            if (trial && !search.pinned_day.empty()) pinned_days_[change.value] = search.pinned_day;
            return trial;
        }
        const std::optional<PackagePlan> plan = as_edits(from, finding, remedy);
        SharedTrial trial = plan ? trials_.attempt_cure(from, finding, *plan, title_of(remedy)) : nullptr;
        if (trial) return accept(trial);
        const auto only_adds = [](const Change& one) {
            return one.kind == Change::Kind::install_wheel || one.kind == Change::Kind::install_with_system;
        };
        // A later step must not undo what a lock says.
        const InstallCall* call =
            remedy.python.empty() ? nullptr : call_for(trials_.original->built.installs, {.python = remedy.python});
        if (remedy.command.empty() || std::ranges::all_of(remedy.changes, only_adds) ||
            (call && call->source != InstallCall::Source::command)) {
            return nullptr;
        }
        PackagePlan with_step = from.plan;
        with_step.commands.push_back(remedy.command);
        trial = trials_.attempt_cure(from, finding, with_step, "RUN " + remedy.command);
        return trial ? accept(trial) : nullptr;
    }

    /// Cures what the trial has and `from` had not. Null if something stays.
    SharedTrial settle(const Trial& from, const Finding& finding, SharedTrial trial, int depth) {
        Findings known = from.findings();
        std::erase_if(known, [&](const Finding& one) { return one.key() == finding.key(); });
        std::set<std::string> seen;
        while (const Finding* next = first_regression(known, trial->findings())) {
            const bool is_own =
                !next->affected.empty() && std::ranges::all_of(next->affected, [&](const AffectedProgram& one) {
                    return contains(finding.affected, one);
                });
            // A program that now starts may show a lesser fault of its own, and that is still progress.
            if (is_own && !is_grave(*next) && next->severity < Severity::error && !next->lowered_by &&
                next->key() != finding.key()) {
                known.push_back(*next);
                if (seen.insert("known " + next->key()).second) continue;
            }
            const SharedTrial further =
                depth < deepest_follow_up && seen.insert(next->key()).second ? cure(*trial, *next, depth + 1) : nullptr;
            if (!further) {
                trials_.objection = fmt::format("with {}, another fault would follow: {}",
                                                listing(trial->files.changes, 3), next->message);
                return nullptr;
            }
            trial = further;
        }
        return trial;
    }

    void advise(const Trial& trial) {
        Strings releases;
        Strings ways;
        for (const WheelEdit& edit : trial.plan.wheels) {
            const Distribution* wheel = trial.wheel(edit.python, edit.wanted.name);
            if (!wheel || !trial.files.obstacles.contains(wheel->name)) continue;
            releases.push_back(wheel->title());
            add_unique(ways, trial.files.obstacles.at(wheel->name));
        }
        add_unique(advice_, fmt::format("{} would cure it, but {}", listing(releases), join(ways, "; ")));
    }

    /// NVIDIA's wheels move on by themselves, and the proof holds for one release.
    SharedTrial with_nvidias_wheels_pinned(const SharedTrial& trial) {
        PackagePlan plan = trial->plan;
        Strings pins;
        for (WheelEdit& edit : plan.wheels) {
            const Distribution* wheel = trial->wheel(edit.python, edit.wanted.name);
            if (!wheel || !wheel->name.starts_with("nvidia-") || !component_of_wheel(after(wheel->name, "-"))) continue;
            edit.wanted.specifier = "==" + wheel->version;
            pins.push_back(edit.wanted.text());
        }
        const SharedTrial pinned = pins.empty() ? nullptr : trials_.attempt(plan, join(pins, " "));
        return pinned && pinned->files.obstacles.empty() && !first_regression(trial->findings(), pinned->findings())
                   ? pinned
                   : trial;
    }

    /// Writes the variables and links too, and previews the whole.
    SharedTrial with_variables(const SharedTrial& trial, Strings& notes) const {
        if (trial->fix.changes.empty() || request_.dockerfile_for) return trial;
        const DockerfileFix fix = fix_dockerfile(trials_.build.with_source(trial->files.dockerfile), trial->scan.image,
                                                 trial->built.base, trial->fix.changes, trial->fix.plan.fixed);
        append(notes, fix.notes);
        EditedFiles files = trial->files;
        files.dockerfile = fix.source;
        append(files.changes, trial->fix.changes.dockerfile_lines());
        auto whole = std::make_shared<Trial>(trial->plan, std::move(files), request_);
        const Finding* added = first_regression(trial->findings(), unignored(whole->scan.analysis.findings));
        if (!added) return whole;
        notes.push_back("nothing was changed, because the variables could not be written so that they cure this: " +
                        added->message);
        return trials_.original;
    }

    static Findings unignored(Findings findings) {
        std::erase_if(findings,
                      [](const Finding& one) { return one.ignored_because || one.severity == Severity::note; });
        return findings;
    }

    Repair conclude(const SharedTrial& best) {
        Repair repair{.changes_library_path = std::ranges::count(best->fix.changes.variables, library_path,
                                                                 &NetChanges::Variable::name) > 0,
                      .before = trials_.original->built.image};
        const SharedTrial last = with_variables(best, repair.notes);
        repair.plan = last->plan;
        repair.files = last->files;
        repair.after = last->built.image;
        repair.remaining = unignored(last->scan.analysis.findings);
        const Findings earlier = unignored(trials_.original->scan.analysis.findings);
        for (const Finding* finding : cleared_findings(earlier, repair.remaining)) repair.fixed.push_back(*finding);
        for (const auto& [key, verdict] : verdicts_) repair.tried.push_back(key);
        for (Finding& finding : repair.remaining) append(finding.notes, verdicts_[finding.key()]);
        const auto is_cap = [](const WheelEdit& edit) { return edit.wanted.specifier.starts_with('<'); };
        if (std::ranges::any_of(repair.plan.wheels, is_cap)) {
            repair.notes.emplace_back(
                "a cap clears the fault that was found, and does not promise that the program works: build the image, "
                "and run `imgcheck validate --start`");
            for (const auto& [project, day] : pinned_days_) {
                repair.notes.push_back(
                    fmt::format("the wider remedy is to install everything as it was when your {} came out: `uv pip "
                                "install --exclude-newer {}`",
                                project, day));
            }
        }
        return repair;
    }

    const RepairRequest& request_;
    Trials trials_;
    /// By the key of each finding that was tried, what to tell the user if it remains.
    std::map<std::string, Strings> verdicts_;
    /// For the finding at hand, the cures that only the user may write.
    Strings advice_;
    std::map<std::string, std::string> pinned_days_;
};

}  // namespace

Repair repair_packages(const RepairRequest& request) { return Repairer(request).run(); }

}  // namespace imgcheck
