#pragma once

#include "builder/recipe.hpp"

namespace imgcheck {

/// Reads the recipe's `requirements`, and all that it includes, into the recipe.
void read_requirement_files(Recipe& recipe, const std::string& context);

}  // namespace imgcheck
