#pragma once

#include "scan/scan.hpp"
#include "validate/start_check.hpp"

namespace imgcheck {

struct ValidateOptions {
    bool requires_gpu = false;
    /// For each stage.
    std::chrono::seconds time_limit{300};
    StageProgress progress;
    /// Without these, the application is not run.
    std::optional<StartOptions> start;
};

/// Runs every stage where imgcheck itself runs. `scan` is of this same filesystem.
std::vector<StageResult> validate_here(const Scan& scan, const ValidateOptions& options);

}  // namespace imgcheck
