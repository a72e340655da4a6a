#pragma once

#include "scan/scan.hpp"
#include "validate/container.hpp"

namespace imgcheck {

/// As `validate_in_container`, for a SIF or a sandbox, which `apptainer exec --nv` starts. `overrides` gives the
/// variables and the directory.
Validation validate_in_apptainer(const Target& target, const ContainerOptions& options, const ScanOptions& overrides);

}  // namespace imgcheck
