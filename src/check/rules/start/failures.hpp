#pragma once

#include "rules/wording.hpp"

// What the rules about a command's start share.
namespace imgcheck {

/// The start's failures of these kinds.
std::vector<const StartFailure*> failures_of(const Diagnosis& diagnosis,
                                             std::initializer_list<StartFailure::Kind> kinds);

/// A violation worded "`cause`, so CONSEQUENCE", with the failure's condition and layer.
Violation violation_for(const Container& container, const StartFailure& failure, std::string_view cause);

}  // namespace imgcheck
