#include "rules/rule.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {

std::vector<std::vector<Fault>> Diagnosis::grouped(Cause cause) const {
    std::vector<std::vector<Fault>> groups;
    for (const Fault& fault : faults) {
        if (fault.cause != cause) continue;
        if (groups.empty() || groups.back().front().run != fault.run ||
            groups.back().front().conditions != fault.conditions) {
            groups.emplace_back();
        }
        groups.back().push_back(fault);
    }
    return groups;
}

bool Diagnosis::is_broken(const Run& run) const {
    return std::ranges::any_of(faults, [&](const Fault& one) {
        return one.run == &run && one.weight <= Weight::gpu && one.conditions.empty();
    });
}

const std::vector<Rule>& all_rules() {
#define IMGCHECK_LIST_RULE(name) name##_rule(),
    static const std::vector<Rule> rules{IMGCHECK_RULES(IMGCHECK_LIST_RULE)};
    return rules;
}

const Rule& find_rule(std::string_view name) {
    Strings names;
    for (const Rule& rule : all_rules()) {
        if (rule.name == name) return rule;
        names.emplace_back(rule.name);
    }
    fail("unknown rule `{}`{}", name, suggestion(name, names));
}

}  // namespace imgcheck
