#pragma once

#include <cstdint>

namespace imgcheck {

/// Fails if this process cannot grow by `bytes` within its container's memory limit. Past that limit no allocation
/// fails: the kernel kills the process, and every result so far is lost.
void require_memory(std::uint64_t bytes);

/// What one thread frees in its own heap still counts against `ulimit -d`, and no other can use it. Under such a limit,
/// this has all threads share one heap.
void share_heap_if_limited();

}  // namespace imgcheck
