#pragma once

#include "analysis/container.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// Has the real loader map a native program and what it opens, without running any of it.
Outcome observe_native(const Run& run, const std::optional<ProcessOwner>& owner, std::chrono::seconds time_limit);

}  // namespace imgcheck
