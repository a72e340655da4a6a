#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view no_matching_pool_explanation = R"(
A pod whose node selector or required affinity fits no node stays Pending, as does one that tolerates no such node's taints.
The image is then judged on no pool, so its
GPUs and driver are not checked.

Correct the selector. A pool that is scaled to zero has no nodes to list: describe it in the policy. This check needs
`--deployment` and pools.
)";

Violations check_no_matching_pool(const Diagnosis& diagnosis) {
    if (!diagnosis.container.settings.circumstances.is_unschedulable) return {};
    return {
        {.impact = Impact::hazard,
         .message = "no pool fits the pod's node selector, affinity and tolerations, so it will wait until one does",
         .help = "compare them with `kubectl get nodes --show-labels`"}};
}

}  // namespace

Rule no_matching_pool_rule() {
    return {"no-matching-pool",
            "a pod's node selector fits none of the pools",
            no_matching_pool_explanation,
            {"didn't match Pod's node affinity/selector", "had untolerated taint"},
            check_no_matching_pool};
}

}  // namespace imgcheck
