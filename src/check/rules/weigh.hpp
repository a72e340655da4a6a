#pragma once

#include "rules/rule.hpp"

namespace imgcheck {

/// The only place that compares unknowns with violations. An error that an unknown meets gets it as a condition.
void weigh(const Container& container, const Unknowns& unknowns, Violations& violations);

}  // namespace imgcheck
