#include "fix/regression.hpp"

namespace imgcheck {
namespace {

std::map<std::string, const Finding*> findings_by_key(const Findings& findings) {
    std::map<std::string, const Finding*> by_key;
    for (const Finding& finding : findings) by_key.emplace(finding.key(), &finding);
    return by_key;
}

}  // namespace

const Finding* first_regression(const Findings& before, const Findings& after) {
    const std::map<std::string, const Finding*> earlier = findings_by_key(before);
    return find_first(after, [&](const Finding& finding) {
        if (std::max(finding.severity, finding.own_severity) == Severity::note) return false;
        const auto known = earlier.find(finding.key());
        const auto is_new = [&](const AffectedProgram& program) { return !contains(known->second->affected, program); };
        return known == earlier.end() || known->second->own_severity < finding.own_severity ||
               std::ranges::any_of(finding.affected, is_new);
    });
}

std::vector<const Finding*> cleared_findings(const Findings& before, const Findings& after) {
    const std::map<std::string, const Finding*> left = findings_by_key(after);
    std::vector<const Finding*> cleared;
    for (const Finding& finding : before) {
        if (!left.contains(finding.key())) cleared.push_back(&finding);
    }
    return cleared;
}

}  // namespace imgcheck
