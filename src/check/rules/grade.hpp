#pragma once

#include "rules/finding.hpp"

// The one place that decides a severity. A violation is an error only if it makes a program fail, the image is there to
// run that program, and no condition is left open.
namespace imgcheck {

Severity severity_of(const Violation& violation);

/// Gives it its severity, and ends its message with its conditions.
Finding grade(Violation violation);

/// Adds a condition to an error. A warning needs no further reason to be one.
void cast_doubt(Violation& violation, Condition condition);

}  // namespace imgcheck
