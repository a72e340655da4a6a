#include "preview/gaps.hpp"

#include "rules/grade.hpp"
#include "scan/describe.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The directories in which a new file could cure the finding.
Strings places_that_matter(const Scan& scan, const Finding& finding) {
    const Environment& environment = scan.container().start.environment;
    Strings places;
    if (finding.rule == "missing-command" || finding.rule == "missing-compile-tool") {
        places = environment.entries("PATH");
    }
    if (finding.rule == "missing-command") places.push_back(scan.image.working_directory);
    if (finding.rule == "missing-module") {
        for (const PythonCommand& command : scan.container().python_commands) {
            append(places, command.python.search_path);
            places.push_back(command.invocation.directory);
            for (const std::string& word : command.invocation.arguments) {
                if (word.ends_with(".py")) places.push_back(dir_name(join_path(command.invocation.directory, word)));
            }
        }
        append(places, environment.entries("PYTHONPATH"));
    } else if (finding.rule != "missing-command") {
        append(places, environment.entries(library_path));
        append(places, configured_directories(scan.image.tree));
        append(places, default_directories(scan.image.tree, scan.container().machine));
        append(places, {"/etc/ld.so.conf", "/etc/ld.so.conf.d", "/usr/local/cuda"});
    }
    for (const Run& run : scan.container().runs) {
        if (!contains(finding.affected, AffectedProgram{run.program.id()})) continue;
        places.push_back(run.program.directory);
        if (run.program.python) append(places, run.program.python->site_path);
    }
    append(places, words(finding.message, " ,:`"));
    std::erase_if(places, [](const std::string& place) { return !place.starts_with('/') || place == "/"; });
    for (const std::string& place : Strings(places)) add_unique(places, scan.image.tree.real_path(place));
    std::erase(places, "");
    return places;
}

/// The last layer that brought something which the finding is about.
int layer_of_cause(const Scan& scan, const Finding& finding) {
    int layer = finding.layer;
    for (const Run& run : scan.container().runs) {
        if (finding.layer >= 0 || !contains(finding.affected, AffectedProgram{run.program.id()})) continue;
        layer = std::max(layer, scan.image.tree.layer_of(run.program.directory));
    }
    return layer;
}

bool may_cure(const Gap& gap, const Scan& scan, const Finding& finding) {
    // No step's files change the image's variables.
    if (is_one_of(finding.rule, {"nvidia-variable", "runtime-requirement"})) return false;
    if (finding.rule == "hidden-gpus") return false;
    if (finding.rule == "missing-module" && matches_any(gap.modules, finding.subject)) return true;
    const bool is_absence = finding.rule.starts_with("missing-") ||
                            is_one_of(finding.rule, {"library-off-path", "wrong-major", "broken-venv",
                                                     "unrunnable-command", "xla-data-directory", "driver-unavailable"});
    const bool comes_later = gap.effect == Gap::Effect::changes && gap.layer >= layer_of_cause(scan, finding);
    if (gap.effect == Gap::Effect::none || (!is_absence && !comes_later)) return false;
    const Strings places = places_that_matter(scan, finding);
    return gap.paths.empty() || std::ranges::any_of(gap.paths, [&](const std::string& path) {
               return std::ranges::any_of(
                   places, [&](const std::string& place) { return is_within(path, place) || is_within(place, path); });
           });
}

}  // namespace

void account_for_gaps(const Gaps& gaps, const Scan& scan, const Policy& policy, ImageReport& report) {
    Strings listed;
    for (const Gap& gap : gaps) {
        if (!gap.reason.empty()) add_unique(listed, fmt::format("line {}: {}", gap.line, gap.reason));
    }
    report.skipped.insert(report.skipped.begin(), listed.begin(), listed.end());
    for (const Finding& finding : scan.analysis.findings) {
        if (finding.severity != Severity::error) continue;
        const Gap* gap = find_first(gaps, [&](const Gap& one) { return may_cure(one, scan, finding); });
        const std::string fingerprint = describe_finding(finding, scan.image).fingerprint;
        ReportedFinding* reported =
            find_first(report.findings, [&](const ReportedFinding& one) { return one.fingerprint == fingerprint; });
        if (!gap || !reported) continue;
        Violation doubted = static_cast<const Violation&>(finding);
        doubted.conditions.push_back({Condition::Kind::if_described,
                                      fmt::format("line {}, which cannot be previewed, does not cure it", gap->line)});
        Finding graded = grade(std::move(doubted));
        policy.judge(report.target, graded);
        reported->severity = graded.severity;
        reported->message = graded.message;
    }
    std::ranges::stable_sort(report.findings, std::greater(), &ReportedFinding::severity);
}

}  // namespace imgcheck
