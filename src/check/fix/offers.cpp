#include "fix/offers.hpp"

#include "fix/independent_cures.hpp"

namespace imgcheck {

FixOffers::FixOffers(const ImageVariant& variant, const Analysis& analysis)
    : variant_(variant), analysis_(analysis), findings_left_(affordable_findings(analysis)) {
    std::vector<const Finding*> curable;
    for (const Finding& finding : analysis.findings) {
        if (finding.first_edits()) curable.push_back(&finding);
    }
    if (const std::optional<IndependentCures> cures = find_independent_cures(variant, analysis, curable)) {
        for (const Finding* finding : cures->findings) {
            known_.emplace(finding->key(), std::make_shared<Offer>(Offer{*finding->first_edits()}));
        }
    }
}

std::optional<Offer> FixOffers::offer_for(const Finding& finding) {
    const auto [first, last] = known_.equal_range(finding.key());
    for (auto known = first; known != last; ++known) {
        const Offer& fix = *known->second;
        const bool is_its_best = fix.edits == *finding.first_edits() && fix.side_changes == 0;
        if (is_its_best || findings_left_ == 0) return Offer{fix.edits, fix.side_changes};
    }
    if (findings_left_ == 0) return std::nullopt;
    --findings_left_;
    const auto tested = std::make_shared<const Offer>(Solver(variant_, analysis_).fix_for(finding));
    for (const Finding* cleared : tested->cleared) known_.emplace(cleared->key(), tested);
    return *tested;
}

}  // namespace imgcheck
