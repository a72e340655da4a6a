#pragma once

// The changes of the library path that rules propose.

#include "rules/rule.hpp"

namespace imgcheck {

/// Ways to make these files win: their directories on the path, or links to just them.
Remedies ways_to_reach(const Container& container,
                       const std::vector<std::pair<std::string, std::string>>& names_and_files);
/// Taking the directory that `winner` came from off the path, if it came that way.
Remedies ways_to_drop(const Container& container, const LoadedObject& winner);

}  // namespace imgcheck
