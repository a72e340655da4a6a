#pragma once

#include "rules/rule.hpp"

namespace imgcheck {

struct Analysis {
    /// For the image's own start, on the first host and under its first runtime.
    std::unique_ptr<const Container> container;
    /// Errors first.
    Findings findings;
    /// All that could not be seen or checked.
    Unknowns unknowns;
    /// The problems of `container` that are in no finding.
    std::vector<SetAside> set_aside;
    /// What the programs of `container` need of a host.
    std::vector<ProgramNeeds> needs;
};

/// Runs every rule for every way of starting the variant, on its host or on each of its pools.
Analysis analyze(const ImageVariant& variant);

}  // namespace imgcheck
