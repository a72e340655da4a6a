#pragma once

#include "deployment/pool.hpp"

namespace imgcheck {

/// Reads the output of `kubectl get nodes -o json` or of `nvidia-smi --query-gpu=… --format=csv`, and puts hosts that
/// are alike into one pool. Nodes without a GPU are left out. `-` is standard input.
Pools read_hosts(const Strings& paths);

}  // namespace imgcheck
