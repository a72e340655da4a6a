#pragma once

#include "rules/wording.hpp"

// What the rules about a command's start share.
namespace imgcheck {

/// The start's obstacles of these kinds.
std::vector<const Obstacle*> obstacles_of(const Diagnosis& diagnosis, std::initializer_list<Obstacle::Kind> kinds);

/// A violation worded "`cause`, so CONSEQUENCE", with the obstacle's condition and layer.
Violation violation_for(const Container& container, const Obstacle& obstacle, std::string_view cause);

}  // namespace imgcheck
