#pragma once

#include "scan/scan.hpp"

namespace imgcheck {

/// YAML for a pod's spec that admits only the nodes whose GPU and driver the image runs on, by the labels that the
/// pools are seen to have. Nothing if the image needs no GPU.
Strings node_affinity(const Scan& scan, const ImageReport& report, const Pools& pools);

}  // namespace imgcheck
