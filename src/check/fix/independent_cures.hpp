#pragma once

#include "fix/edits.hpp"
#include "rules/analyzer.hpp"

// An analysis costs as much as the image has programs, so one for each finding would make the cost grow as the square.
// Cures that cannot touch each other are simulated in one analysis instead. Each adds directories at the end of the
// path, no two supply a name that is loaded, and only a cure's own programs load from it. What holds for them together
// thus holds for each alone.
namespace imgcheck {

struct IndependentCures {
    /// The first candidate of each clears it, and changes no library of any other file.
    std::vector<const Finding*> findings;
    Changes edits;
    /// Of the image with all the edits.
    Analysis analysis;
};

/// `wanted` are findings of `analysis`. Nothing if too few of them are independent for it to pay.
std::optional<IndependentCures> find_independent_cures(const ImageVariant& variant, const Analysis& analysis,
                                                       const std::vector<const Finding*>& wanted);

}  // namespace imgcheck
