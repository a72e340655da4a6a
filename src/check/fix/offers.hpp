#pragma once

#include "fix/solver.hpp"

namespace imgcheck {

/// The change that a report offers for each finding by itself. A simulation serves every finding that it can, and
/// their number is bounded, so that the cost grows only with the size of the image.
class FixOffers {
public:
    FixOffers(const ImageVariant& variant, const Analysis& analysis);

    /// Nothing if the bound was reached before a change could be tried.
    std::optional<Offer> offer_for(const Finding& finding);

private:
    const ImageVariant& variant_;
    const Analysis& analysis_;
    std::size_t findings_left_;
    /// By a finding's key, the changes that are known to clear it.
    std::multimap<std::string, std::shared_ptr<const Offer>> known_;
};

}  // namespace imgcheck
