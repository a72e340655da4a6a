#pragma once

#include "rules/finding.hpp"

// The one place that decides a severity. A violation is an error only if it makes a program fail, the image is there to
// run that program, and no condition is left open.
namespace imgcheck {

Severity severity_of(const Violation& violation);

/// Gives it its severity, ends its message with its conditions, and applies the policy.
Finding grade(Violation violation, const std::vector<Overrides>& policy = {});

/// Adds a condition to an error. A warning needs no further reason to be one.
void add_condition(Violation& violation, Condition condition);

}  // namespace imgcheck
