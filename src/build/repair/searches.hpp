#pragma once

#include "repair/trials.hpp"

// The changes that a rule cannot spell out, because it takes an index to find them.
namespace imgcheck {

/// Tells whether a trial that cures the finding will do, and may add to its plan. Null if it will not.
using Acceptance = std::function<SharedTrial(const SharedTrial&)>;

/// One search for what cures a finding. Each way returns the first trial that is accepted, or null.
class Search {
public:
    Search(Trials& trials, const Trial& from, const Finding& finding, const Remedy& remedy, Acceptance accept)
        : trials_(trials),
          from_(from),
          finding_(finding),
          remedy_(remedy),
          change_(remedy.changes.front()),
          accept_(std::move(accept)) {}

    SharedTrial for_release();
    SharedTrial for_index();
    SharedTrial for_system_packages();

    /// The day on which the project that needs another release was published, if it is pinned and the index says.
    std::string pinned_day;

private:
    SharedTrial try_release(const std::string& specifier);
    /// Those that the user's requirements and the pinned packages allow, oldest first.
    PackageFiles allowed_releases(const Trial& trial, const InstallCall& call);
    std::string day_of_dependent(const InstallCall& call);
    SharedTrial with_partners(const SharedTrial& capped, const Trial& uncapped);
    WheelEdit edit_with(const std::string& specifier) const;

    Trials& trials_;
    const Trial& from_;
    const Finding& finding_;
    const Remedy& remedy_;
    const Change& change_;
    Acceptance accept_;
};

}  // namespace imgcheck
