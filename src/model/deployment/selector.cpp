#include "deployment/selector.hpp"

#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

LabelTest read_label_test(const Yaml& expression) {
    static const Strings operators{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    const auto found = std::ranges::find(operators, expression["operator"].text());
    if (found == operators.end()) expression.refuse("`operator` must be " + listing(operators, 6, "or"));
    return {expression["key"].text(), static_cast<LabelTest::Operator>(found - operators.begin()),
            expression["values"].texts()};
}

}  // namespace

bool LabelTest::holds_for(const Labels& labels) const {
    const auto label = labels.find(key);
    if (label == labels.end()) return relation == Operator::not_in || relation == Operator::does_not_exist;
    switch (relation) {
    case Operator::in: return contains(values, label->second);
    case Operator::not_in: return !contains(values, label->second);
    case Operator::exists: return true;
    case Operator::does_not_exist: return false;
    case Operator::greater:
    case Operator::less: break;
    }
    const std::optional<std::uint64_t> actual = parse_number(label->second);
    const std::optional<std::uint64_t> bound = parse_number(join(values, " "));
    return actual && bound && (relation == Operator::greater ? *actual > *bound : *actual < *bound);
}

bool NodeSelector::tolerates(const Taint& taint) const {
    // The cluster adds a toleration for a resource that a pod asks for. Kubernetes' own taints come and go.
    if (taint.effect == "PreferNoSchedule" || matches_any({"nvidia.com/*", "*kubernetes.io/*"}, taint.key)) return true;
    return std::ranges::any_of(tolerations, [&](const Taint& own) {
        return (own.key.empty() || own.key == taint.key) && (!own.value || own.value == taint.value) &&
               (own.effect.empty() || own.effect == taint.effect);
    });
}

NodeSelector NodeSelector::of_pod(const Yaml& pod_spec) {
    const Yaml& labels = pod_spec["nodeSelector"];
    const Yaml& name = pod_spec["nodeName"];
    const Yaml& affinity =
        pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
    std::vector<LabelTest> always;
    for (const auto& [key, value] : labels.members()) always.push_back({.key = key, .values = {value.text()}});
    if (!name.text().empty()) always.push_back({.key = node_name_label, .values = {name.text()}});

    NodeSelector selector{{always}, labels.members().empty() ? name.place() : labels.place()};
    for (const Yaml& one : pod_spec["tolerations"].items()) {
        const bool fits_any_value = !is_one_of(one["operator"].text(), {"", "Equal"});
        selector.tolerations.push_back({one["key"].text(),
                                        fits_any_value ? std::nullopt : std::optional(one["value"].text()),
                                        one["effect"].text()});
    }
    // A pod that names its node does not pass the scheduler.
    if (!name.text().empty()) selector.tolerations.push_back({.effect = "NoSchedule"});
    if (affinity.items().empty()) return selector;
    selector.terms.clear();
    selector.place = affinity.place();
    for (const Yaml& term : affinity.items()) {
        std::vector<LabelTest> tests = always;
        for (const char* key : {"matchExpressions", "matchFields"}) {
            for (const Yaml& expression : term[key].items()) tests.push_back(read_label_test(expression));
        }
        // An empty term matches no node.
        if (tests.size() > always.size()) selector.terms.push_back(std::move(tests));
    }
    return selector;
}

}  // namespace imgcheck
