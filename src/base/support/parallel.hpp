#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace imgcheck {

/// The cores that this process may use, by its affinity and its cgroup's quota.
unsigned usable_cores();
/// The bytes that its cgroup allows.
std::uint64_t usable_memory();

/// Calls `work` for 0 to `count` - 1, in that order, on up to `threads` threads. After a failure no more work starts,
/// and the failure with the lowest index is rethrown.
void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work);

/// Destroys it on another thread, which the program's exit does not wait for. It must own nothing but memory and
/// descriptors.
void discard_in_background(std::shared_ptr<const void> unused);

}  // namespace imgcheck
