#pragma once

#include <future>

#include "layer/budget.hpp"
#include "layer/keep_rules.hpp"
#include "layer/prefetcher.hpp"

namespace imgcheck {

/// Reduces a layer's text files to their bodies. A long run of sources holds up the stages before it, so while those
/// leave a core spare, a second thread takes some of the batches.
class TextBatches {
public:
    TextBatches(LayerFacts& facts, const KeepRules& keep, Budget& budget, SpareCore has_spare_core)
        : facts_(facts), keep_(keep), budget_(budget), has_spare_core_(std::move(has_spare_core)) {}

    /// Appends the entry to the facts. It gets its body, and is paid for, by the end of finish().
    void add(LayerEntry entry, std::string bytes);
    void finish();

private:
    struct Text {
        std::size_t position = 0;
        LayerEntry entry;
        std::string bytes;
    };
    using Batch = std::vector<Text>;

    Batch reduced(Batch batch) const;
    void store(Batch batch);

    LayerFacts& facts_;
    const KeepRules& keep_;
    Budget& budget_;
    SpareCore has_spare_core_;
    Batch waiting_;
    std::size_t waiting_size_ = 0;
    std::future<Batch> beside_;
};

}  // namespace imgcheck
