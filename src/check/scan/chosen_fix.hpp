#pragma once

#include "fix/dockerfile_fix.hpp"
#include "scan/scan.hpp"

namespace imgcheck {

/// A plan for a scanned image, with the policy applied to its findings.
struct ChosenFix {
    /// A fix that `is_local` holds only for one shell or environment: it makes no links, and leaves other starts alone.
    explicit ChosenFix(const Scan& scan, bool is_local = false);

    FixPlan plan;
    NetChanges changes;

    bool leaves_errors() const;
    /// The commands for the errors that remain.
    Strings unsimulated_commands() const;
};

}  // namespace imgcheck
