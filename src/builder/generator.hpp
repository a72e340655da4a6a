#pragma once

#include "builder/recipe.hpp"

namespace imgcheck {

/// The build argument that names an image with /imgcheck in it.
constexpr const char* imgcheck_image_argument = "IMGCHECK_IMAGE";

std::string generate_dockerfile(const Recipe& recipe);

}  // namespace imgcheck
