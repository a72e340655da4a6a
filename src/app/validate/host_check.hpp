#pragma once

#include "validate/driver_check.hpp"

namespace imgcheck {

/// The `host` stage: the scan's rules on drivers and device code, for the driver and the GPUs that were seen.
std::vector<StageResult> check_host(const Scan& scan, const DriverCheck& driver, const Blame& blame);

}  // namespace imgcheck
