#include "rules/grade.hpp"

#include "support/error.hpp"

namespace imgcheck {
namespace {

std::string clause_for(const Condition& condition) {
    using enum Condition::Kind;
    const std::string& subject = condition.subject;
    switch (condition.kind) {
    case if_described: return "if " + subject;
    case if_gpu_code_is_used: return "if the program uses its CUDA code";
    case if_file_is_opened: return "if the package opens " + subject;
    case if_imported: return "if the program imports " + subject;
    case if_branch_runs: return fmt::format("if that part of {} runs", subject);
    case when_started: return "when the container is started " + subject;
    case unless_started: return "unless the container is started " + subject;
    case unless_called: return fmt::format("unless the program calls {}()", subject);
    case unless_imported_first: return fmt::format("unless {} is imported first", subject);
    case unless_application_preloads:
        return "unless the application's own ctypes, cuda-pathfinder or exec calls see to it";
    case unless_package_preloads: return "unless the package loads it by path";
    case unless_package_defines: return "unless it loads the definition in a way of its own";
    case unless_described: return "unless " + subject;
    case unless_compat_driver_is_on:
        return fmt::format("so it relies on the image's compat driver {}, which lists that branch", subject);
    case unless_compat_driver_serves: break;
    }
    return "so it fails unless the GPU and that driver branch accept the image's compat driver " + subject;
}

bool covers(const Overrides& overrides, const Finding& finding) {
    const auto fits = [&](const std::string& name) { return matches(overrides.library, name); };
    // A finding about several libraries is still needed for the others.
    const bool covers_library =
        overrides.library.empty() ||
        (finding.libraries.empty() ? fits(finding.library) : std::ranges::all_of(finding.libraries, fits));
    return covers_library &&
           (overrides.package.empty() ||
            (!finding.package.empty() && matches(project_name(overrides.package), project_name(finding.package))));
}

}  // namespace

Severity severity_of(const Violation& violation) {
    if (violation.impact == Impact::fact || violation.reach == Reach::none) return Severity::note;
    const bool is_sure = violation.reach >= Reach::intended && violation.conditions.empty();
    return violation.impact == Impact::failure && is_sure ? Severity::error : Severity::warning;
}

void add_condition(Violation& violation, Condition condition) {
    if (severity_of(violation) == Severity::error) violation.conditions.push_back(std::move(condition));
}

Finding grade(Violation violation, const std::vector<Overrides>& policy) {
    const Severity severity = severity_of(violation);
    Finding finding{std::move(violation), severity, severity};
    bool follows_unless = false;
    for (const Condition& condition : finding.conditions) {
        const std::string clause = clause_for(condition);
        const bool is_unless = clause.starts_with("unless ");
        finding.message += is_unless && follows_unless ? " or " + std::string(after(clause, " ")) : ", " + clause;
        follows_unless = is_unless;
    }
    for (const AffectedProgram& program : finding.affected) add_unique(finding.programs, program.label);
    finding.problems.clear();
    for (const Overrides& overrides : policy) {
        if (finding.ignored_because || !covers(overrides, finding)) continue;
        if (overrides.ignores.contains(finding.rule)) {
            finding.ignored_because = overrides.ignores.at(finding.rule);
        } else if (overrides.severities.contains(finding.rule)) {
            finding.severity = overrides.severities.at(finding.rule);
            if (finding.severity != Severity::error) finding.lowered_by.reset();
        }
    }
    return finding;
}

}  // namespace imgcheck
