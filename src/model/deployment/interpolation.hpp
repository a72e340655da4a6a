#pragma once

#include "deployment/yaml.hpp"
#include "support/environment.hpp"

namespace imgcheck {

/// Fills in `$NAME` and `${NAME:-default}` as compose does. A variable with no value and no default gives
/// `unknown_text`, since the machine that deploys may well set it.
std::string interpolate(std::string_view text, const Environment& values, const Place& place);

/// Fails if a value has grown past what the kernel passes to a program.
void check_length(std::string_view value, const Place& place);

}  // namespace imgcheck
