#pragma once

#include "fix/dockerfile_fix.hpp"
#include "scan/scan.hpp"

namespace imgcheck {

/// A plan for a scanned image, with the policy applied to its findings.
struct Repair {
    Repair(const Scan& scan, const ScanOptions& options, bool may_link = true);

    Plan plan;
    Changes changes;

    bool leaves_errors() const;
    /// The commands for the errors that remain.
    Strings unsimulated_commands() const;
};

}  // namespace imgcheck
