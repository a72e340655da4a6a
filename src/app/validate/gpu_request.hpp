#pragma once

#include "engine/engine.hpp"

namespace imgcheck {

/// The flags that make an engine give a container its GPUs. None if the user's own arguments ask for GPUs, or if none
/// is required and this machine has none.
Strings gpu_request(const Engine& engine, const Strings& engine_arguments, bool requires_gpu);

}  // namespace imgcheck
