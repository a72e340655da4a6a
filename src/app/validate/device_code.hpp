#pragma once

#include "analysis/container.hpp"
#include "validate/probe.hpp"

namespace imgcheck {

/// The files that hold a program's own kernels. NVIDIA's libraries are left out: their fat binaries do not show all.
Strings files_with_kernels(const Run& run);

/// The `device-code` stage: the driver loads fat binaries of these files for one GPU. No kernel runs.
Outcome check_device_code(const Probe& probe, const Run& run, const Strings& files, int device);

}  // namespace imgcheck
