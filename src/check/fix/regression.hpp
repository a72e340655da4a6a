#pragma once

#include "rules/finding.hpp"

namespace imgcheck {

/// A warning or error of `after` that `before` did not have, or had with less severity or for fewer programs.
const Finding* first_regression(const Findings& before, const Findings& after);

/// The findings of `before` whose cause `after` no longer has.
std::vector<const Finding*> cleared_findings(const Findings& before, const Findings& after);

}  // namespace imgcheck
