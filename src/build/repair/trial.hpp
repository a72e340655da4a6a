#pragma once

#include "repair/repair.hpp"
#include "scan/chosen_fix.hpp"

namespace imgcheck {

/// The preview of the build with a plan written into it.
struct Trial {
    Trial(PackagePlan tried, EditedFiles edited, const RepairRequest& request);

    const PackagePlan plan;
    const EditedFiles files;
    const PreviewedBuild built;
    const Scan scan;
    /// What variables and links can add to the plan.
    const ChosenFix fix;

    /// Those that are left after both.
    const Findings& findings() const { return fix.plan.remaining; }
    /// The project as this interpreter has it. Null if it is not installed.
    const Distribution* wheel(const std::string& python, const std::string& project) const;
};

using SharedTrial = std::shared_ptr<const Trial>;

/// Why `after` does not show that `finding` of `before` is cured, or nothing. A finding may also go because its cause
/// can no longer be seen, so what failed must be seen to succeed. With `keeps_need`, the same code must still ask for
/// it.
std::string doubt_of_cure(const Trial& before, const Trial& after, const Finding& finding, bool keeps_need);

}  // namespace imgcheck
