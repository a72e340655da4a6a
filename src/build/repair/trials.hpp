#pragma once

#include "repair/repair.hpp"
#include "repair/trial.hpp"

namespace imgcheck {

/// Previews plans for one request, and keeps what went wrong with them.
class Trials {
public:
    /// Previews the unchanged files, and fails if that cannot be done.
    explicit Trials(const RepairRequest& asked);

    /// Null if the plan cannot be written or built, or if too many have been tried. `title` is for progress.
    SharedTrial attempt(const PackagePlan& plan, const std::string& title);
    /// The same, and null unless it cures the finding of `from`.
    SharedTrial attempt_cure(const Trial& from, const Finding& finding, const PackagePlan& plan,
                             const std::string& title, bool keeps_need = true);

    const RepairRequest& request;
    const Build build;
    const SharedTrial original;
    Fetcher& fetcher;
    /// Why the last plan was turned down.
    std::string objection;
    /// The first failure of the network.
    std::string network_failure;

private:
    int tries_ = 0;
};

}  // namespace imgcheck
