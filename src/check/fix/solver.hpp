#pragma once

#include "fix/edits.hpp"
#include "rules/analyzer.hpp"

namespace imgcheck {

/// The outcome of simulating one finding's candidates.
struct Offer {
    /// Empty if none works.
    Changes edits;
    /// How many needs of other files get another library, which was checked to serve them.
    std::size_t side_changes = 0;
    /// Why the most obvious candidate was turned down, if it was.
    std::string objection;
    /// All the findings that the edits clear. Empty if they bring out another.
    std::vector<const Finding*> cleared;
};

struct FixPlan {
    Changes edits;
    /// The findings that the edits clear, and those that remain after them.
    Findings fixed;
    Findings remaining;
};

/// How many findings can have simulations of their own, since each one resolves every program again.
std::size_t affordable_findings(const Analysis& analysis);

/// Finds changes that clear findings and break nothing, by analysing the image again with each.
class Solver {
public:
    /// Which findings are worth fixing.
    using Filter = std::function<bool(const Finding&)>;

    Solver(const ImageVariant& variant, const Analysis& analysis, bool may_link = true);

    Offer fix_for(const Finding& finding) const;
    /// The smallest set of edits that clears as many findings as can be cleared together. Once the cures of as many
    /// findings as are affordable have failed, only errors are tried.
    FixPlan solve(const Filter& wanted) const;

private:
    struct Trial;

    std::optional<Trial> best_trial(const Changes& done, const Analysis& current, const Finding& finding, int depth,
                                    std::string& objection) const;
    std::optional<Trial> try_edits(Changes edits, const Analysis& current, const Finding& finding, int depth,
                                   std::string& objection) const;
    Trial without_needless_steps(Trial state, const std::vector<std::size_t>& step_ends) const;

    const ImageVariant& variant_;
    const Analysis& analysis_;
    bool may_link_;
};

}  // namespace imgcheck
