#pragma once

#include "scan/scan.hpp"

namespace imgcheck {

/// Something that a build does and that the preview cannot follow.
struct Gap {
    enum class Effect : std::uint8_t {
        none,     // it is listed, and cures nothing
        adds,     // it may supply what is missing
        changes,  // it may also replace or remove what is there by then
    };

    /// Empty for one that is not worth listing.
    std::string reason;
    Effect effect = Effect::changes;
    /// Where it writes. Empty for anywhere.
    Strings paths;
    /// Patterns for modules that it may supply, whatever its effect.
    Strings modules;
    int line = 0;
    /// The index of the layer that it belongs to.
    int layer = 0;
};

using Gaps = std::vector<Gap>;

/// Lists the gaps as skipped checks, and makes a warning of each error that one of them might cure.
void account_for_gaps(const Gaps& gaps, const Scan& scan, const Policy& policy, ImageReport& report);

}  // namespace imgcheck
