#include "rules/judge.hpp"

#include "rules/evidence.hpp"
#include "rules/grade.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

/// One cause may hit several programs. The most serious wording stays.
void merge_into(Violation& known, Violation other) {
    if (severity_of(other) > severity_of(known)) std::swap(other, known);
    for (const AffectedProgram& program : other.affected) add_unique(known.affected, program);
    append(known.problems, other.problems);
}

Diagnosis diagnose(const Container& container) {
    Diagnosis diagnosis{.container = container, .needs = find_needs(container)};
    for (const Run& run : container.runs) {
        Triage triage = find_faults(container, run);
        append(diagnosis.faults, triage.faults);
        append(diagnosis.set_aside, triage.set_aside);
    }
    return diagnosis;
}

Violations run_rule(const Rule& rule, const Diagnosis& diagnosis) {
    Violations violations;
    std::map<std::string, std::size_t> positions;
    for (Violation& violation : rule.check(diagnosis)) {
        violation.rule = rule.name;
        const Fault* fault = find_first(diagnosis.faults, [&](const Fault& one) {
            return one.problem && !one.load().chosen_by.empty() && contains(violation.problems, one.problem);
        });
        if (fault) blame_variable(fault->run->program, fault->load().chosen_by, violation);
        if (const auto [known, is_new] = positions.emplace(violation.key(), violations.size()); is_new) {
            violations.push_back(std::move(violation));
        } else {
            merge_into(violations[known->second], std::move(violation));
        }
    }
    add_evidence(diagnosis.container, violations);
    return violations;
}

}  // namespace

Judge::Judge(const ImageVariant& variant, Start start, const Host& first_host)
    : variant_(variant), start_(std::move(start)) {
    case_for(first_host);
}

Judge::Case& Judge::case_for(const Host& host) {
    Case*& known = by_runtime_[{host.runtime, host.has_no_gpu}];
    if (!known) known = find_first(cases_, [&](const Case& one) { return one.container->loads_alike_on(host); });
    if (known) return *known;
    auto container = cases_.empty() ? std::make_unique<const Container>(variant_, start_, host)
                                    : std::make_unique<const Container>(*cases_.front().container, host);
    Diagnosis diagnosis = diagnose(*container);
    known = &cases_.emplace_back(Case{std::move(container), std::move(diagnosis)});
    return *known;
}

Violations Judge::violations_on(const Host& host) {
    auto& [container, diagnosis, settled] = case_for(host);
    diagnosis.judged_host = &host;
    Violations violations;
    for (const Rule& rule : all_rules()) {
        if (const auto known = settled.find(&rule); known != settled.end()) {
            append(violations, known->second);
            continue;
        }
        diagnosis.was_asked_for_host = false;
        Violations found = run_rule(rule, diagnosis);
        append(violations, found);
        if (!diagnosis.was_asked_for_host) settled[&rule] = std::move(found);
    }
    diagnosis.judged_host = &container->host;
    return violations;
}

}  // namespace imgcheck
