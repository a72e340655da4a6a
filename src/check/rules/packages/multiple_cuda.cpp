#include <set>

#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view multiple_cuda_explanation = R"(
This is a fact and not a fault: ollama ships two on purpose, and wheels often sit beside a system toolkit. It
matters only if a program gets the wrong one, which other rules report.
)";

Violations check_multiple_cuda(const Diagnosis& diagnosis) {
    std::set<Version> versions;
    for (const Installation& installation : diagnosis.container.inventory.installations()) {
        if (installation.version.size() > 1 && installation.add_ons.empty()) versions.insert(installation.version);
    }
    Strings names;
    for (const Version& version : versions) names.push_back(version.text());
    if (names.size() < 2) return {};
    return {{.impact = Impact::fact,
             .message = "the image holds CUDA " + listing(names),
             .help = "nothing, unless a program gets the wrong one"}};
}

}  // namespace

Rule multiple_cuda_rule() {
    return {
        "multiple-cuda", "the image holds several CUDA versions", multiple_cuda_explanation, {}, check_multiple_cuda};
}

}  // namespace imgcheck
