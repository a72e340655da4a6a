#include "validate/blame.hpp"

#include <csignal>

#include "explain/answer.hpp"
#include "rules/grade.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "validate/python_steps.hpp"

namespace imgcheck {
namespace {

/// The stems of the libraries that a message names.
Strings stems_named_in(std::string_view message) {
    Strings stems;
    for (const std::string& word : words(message, " \t,;:()`'\"=[]")) {
        const std::string name = base_name(word);
        if (name.starts_with("lib") || has(name, ".so")) add_unique(stems, library_stem(name));
    }
    return stems;
}

bool is_about_any(const Finding& finding, const Strings& stems) {
    const auto is_named = [&](const std::string& name) {
        return !name.empty() && contains(stems, library_stem(base_name(name)));
    };
    return is_named(finding.library) || std::ranges::any_of(finding.libraries, is_named);
}

Strings culprits(const Outcome& outcome, std::string_view library) {
    Strings stems = stems_named_in(outcome.detail);
    if (stems.empty() && !library.empty()) stems.emplace_back(library);
    return stems;
}

bool affects(const Finding& finding, const Program& program) {
    return contains(finding.affected, AffectedProgram{program.id()});
}

/// Whether it depends on something that `validate` does not do. The other conditions are settled by what was seen.
bool is_unsettled(const Finding& finding) {
    using enum Condition::Kind;
    return finding.lowered_by || std::ranges::any_of(finding.conditions, [](const Condition& condition) {
               return contains(std::array{if_branch_runs, unless_started, unless_called, unless_imported_first,
                                          unless_application_preloads},
                               condition.kind);
           });
}

/// An application may open a library by hand, or have a framework do so. That is its own code, which is not run.
bool relies_on_own_code(const Container& container, const Program& program) {
    return program.is_asked_to_preload ||
           std::ranges::any_of(container.python_commands, [&](const PythonCommand& command) {
               return command.python.executable == program.workload.executable && command.preloads_by_hand();
           });
}

}  // namespace

bool is_on_host(const Finding& finding) { return is_one_of(finding.rule, {"driver-too-old", "gpu-unsupported"}); }

const DriverLibrary* absent_driver_part(std::string_view message) {
    for (const DriverLibrary& library : driver_libraries()) {
        const bool is_absent = has(message, fmt::format("{}: cannot open", library.soname)) ||
                               has(message, fmt::format("{} => not found", library.soname));
        if (is_absent && library.soname != cuda_driver) return &library;
    }
    return nullptr;
}

Blame::Blame(const Scan& scan)
    : scan_(scan),
      findings_(scan.analysis.findings),
      has_purpose_(std::ranges::any_of(scan.container().runs, [&](const Run& run) {
          return run.program.is_primary() && (run.program.uses_gpu() || !scan.container().start.is_open_ended);
      })) {
    for (Finding& finding : findings_) {
        if (finding.ignored_because) finding.severity = Severity::warning;
    }
}

const Finding* Blame::error_of_rule(std::initializer_list<std::string_view> rules) const {
    return find_first(
        findings_, [&](const Finding& one) { return one.severity == Severity::error && is_one_of(one.rule, rules); });
}

const Finding* Blame::finding_on(const Program& program) const {
    const auto is_on = [&](const Finding& one) {
        return affects(one, program) && one.severity != Severity::note && !is_on_host(one) &&
               !is_driver_library(one.library);
    };
    const Finding* error =
        find_first(findings_, [&](const Finding& one) { return one.severity == Severity::error && is_on(one); });
    return error ? error : find_first(findings_, is_on);
}

const Finding* Blame::finding_behind(const std::vector<Sighting>& sightings) const {
    return find_first(findings_, [&](const Finding& one) {
        const ReportedFinding reported{.rule = one.rule,
                                       .severity = one.severity,
                                       .message = one.message,
                                       .library = one.library,
                                       .libraries = one.libraries,
                                       .notes = one.notes};
        // A warning about something that may happen explains only an error that names that very thing.
        const bool is_sure = one.severity == Severity::error || one.lowered_by;
        return std::ranges::any_of(sightings, [&](const Sighting& sighting) {
            return explains(reported, sighting) && (is_sure || !sighting.subject().empty());
        });
    });
}

std::string Blame::reason_in_application(const Outcome& outcome, const Program& program) const {
    const PythonCommand* command = program.role == Role::application ? command_of(scan_.container(), program) : nullptr;
    if (!command) return {};
    const std::vector<Sighting> sightings = find_errors(outcome.detail);
    if (const Finding* finding = finding_behind(sightings); finding && finding->lowered_by) return finding->message;
    const auto is_of_loader = [](const Sighting& one) { return !one.library.empty() || !one.symbol.empty(); };
    if (std::ranges::any_of(sightings, is_of_loader) || !prepares_imports(scan_.container().tree, *command)) return {};
    return "the application's own code prepares its imports, and only `--start` runs that";
}

bool Blame::add_cause(Outcome& outcome, const Program& program, std::string_view library) const {
    const Strings stems = culprits(outcome, library);
    const Finding* cause = find_first(
        findings_, [&](const Finding& one) { return one.severity == Severity::error && is_about_any(one, stems); });
    if (!cause && library.empty()) {
        // A failure that names a module or a name is not that of any other finding on the program.
        const std::vector<Sighting> sightings = find_errors(outcome.detail);
        const auto is_of_python = [](const Sighting& one) { return !one.module.empty() || !one.attribute.empty(); };
        cause = finding_behind(sightings);
        if (!cause && std::ranges::none_of(sightings, is_of_python)) cause = finding_on(program);
    }
    if (!cause || cause->severity != Severity::error) return false;
    outcome.detail += "; the image is at fault: " + cause->message;
    return true;
}

std::string Blame::reason_in_libraries(const Outcome& outcome, const Program& program, std::string_view library) const {
    const Strings stems = culprits(outcome, library);
    const bool is_absence = matches_any({"*cannot open shared*", "*not found*", "*not load*"}, outcome.detail);
    if (is_absence && relies_on_own_code(scan_.container(), program)) {
        return "the application's own code loads libraries first, and is not run here";
    }
    // An error code from the GPU is not what a finding on loading foretold.
    if (outcome.code != 0) return {};
    for (const Finding& finding : findings_) {
        if (!affects(finding, program) || finding.is_for_other_start() || !is_about_any(finding, stems)) continue;
        if (severity_of(finding) == Severity::error) {
            return fmt::format("the policy lowers or ignores `{}`", finding.rule);
        }
        const bool is_lost_feature = finding.impact == Impact::feature && !library.empty();
        if (is_lost_feature || is_unsettled(finding)) return finding.message;
    }
    return {};
}

std::string Blame::reason_in_reach(const Program& program) const {
    if (!has_purpose_) return {};
    if (!program.is_primary()) return fmt::format("nothing shows that the command uses {}", program.title);
    return program.conditions.empty() ? ""
                                      : fmt::format("nothing shows that the GPU code of {} is used", program.title);
}

void Blame::judge(StageResult& stage, const Program& program, std::string_view library, bool has_driver) const {
    Outcome& outcome = stage.outcome;
    if (outcome.status != Status::failed || outcome.is_wrong_result || add_cause(outcome, program, library)) return;
    if (!has_driver && outcome.signal == SIGSEGV) {
        // ONNX Runtime 1.20 and CUPTI 13.2 use the driver's functions without checking that they were found.
        stage.tolerated = "some healthy libraries crash when there is no driver, as here";
        return;
    }
    if (const DriverLibrary* part = absent_driver_part(outcome.detail); part && program.reach != Reach::certain) {
        stage.tolerated =
            fmt::format("{} is the host's part of the driver for `{}`, and nothing shows that the command needs it",
                        part->soname, part->capability);
        return;
    }
    stage.tolerated = reason_in_libraries(outcome, program, library);
    if (stage.tolerated.empty() && stage.name == "load") stage.tolerated = reason_in_application(outcome, program);
    if (stage.tolerated.empty()) stage.tolerated = reason_in_reach(program);
    // A general-purpose image holds extensions that are meant for one generation of GPUs.
    const bool may_be_unused = program.base && scan_.container().start.is_open_ended;
    if (stage.tolerated.empty() && stage.name == "device-code" && may_be_unused) {
        stage.tolerated = fmt::format("{} works without it, and no command shows that it is used", program.base->title);
    }
}

void Blame::judge_features(StageResult& stage, const Program& program, const Strings& features) const {
    const auto is_required = [&](const std::string& name) { return scan_.container().requires_feature(name); };
    if (add_cause(stage.outcome, program, {}) || std::ranges::any_of(features, is_required)) return;
    stage.tolerated = fmt::format("the rest works, and `--require {}` was not given", join(features, ","));
}

std::string Blame::reason_to_tolerate(const Finding& finding) const {
    if (finding.ignored_because) return fmt::format("`{}` is ignored ({})", finding.rule, *finding.ignored_because);
    if (finding.severity == Severity::error) return {};
    if (finding.severity != finding.own_severity) return fmt::format("the policy lowers `{}`", finding.rule);
    if (finding.impact != Impact::failure) return "only some of its kernels are lost";
    for (const Run& run : scan_.container().runs) {
        if (affects(finding, run.program) && reason_in_reach(run.program).empty()) return {};
    }
    return has_purpose_ ? fmt::format("nothing shows that the command uses {}", listing(finding.programs, 3)) : "";
}

}  // namespace imgcheck
