#pragma once

#include "analysis/container.hpp"

namespace imgcheck {

/// The ways of starting the variant that matter, followed without the values that are not known.
std::vector<Start> starts_of(const ImageVariant& variant, const Environment& environment);

/// Those of its build, mounts, manifest, scripts and Python processes, each with its whole moment.
Unknowns unknowns_of(const Container& container);

}  // namespace imgcheck
