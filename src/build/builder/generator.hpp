#pragma once

#include "builder/releases.hpp"

namespace imgcheck {

/// The build argument that names an image with /imgcheck in it.
constexpr const char* imgcheck_image_argument = "IMGCHECK_IMAGE";

std::string generate_dockerfile(const Recipe& recipe, const Choice& choice);

}  // namespace imgcheck
