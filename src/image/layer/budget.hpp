#pragma once

#include <atomic>

#include "layer/layer_facts.hpp"

namespace imgcheck {

/// Fails if an image with this many entries is past the limit.
void check_entry_count(std::size_t entries);

/// What one image may make imgcheck remember. Its layers draw on this as they are read, so that many layers, each
/// within the limits, cannot add up to more.
class Budget {
public:
    /// Fails once a limit is passed. Any thread may call this.
    void spend(const LayerEntry& entry);
    void spend(const LayerFacts& layer);

private:
    std::atomic<std::size_t> entries_ = 0;
    std::atomic<std::size_t> name_bytes_ = 0;
    std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace imgcheck
