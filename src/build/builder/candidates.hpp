#pragma once

#include "builder/releases.hpp"

namespace imgcheck {

/// The ways to ask an installer for a recipe's frameworks and requirements, in the order to try them. The table of
/// known releases supplies the names, and the pins of those that fit the hosts.
std::vector<Choice> candidates_for(const Recipe& recipe);

}  // namespace imgcheck
