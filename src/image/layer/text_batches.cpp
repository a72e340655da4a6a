#include "layer/text_batches.hpp"

#include <utility>

namespace imgcheck {

void TextBatches::add(LayerEntry entry, std::string bytes) {
    // Long enough to be worth starting a thread, and short enough to stay in the core's cache.
    constexpr std::size_t batch_size = 512 << 10;
    waiting_size_ += sizeof(Text) + entry.path.size() + bytes.size();
    waiting_.push_back({facts_.entries.size(), std::move(entry), std::move(bytes)});
    facts_.entries.emplace_back();
    if (waiting_size_ < batch_size) return;

    waiting_size_ = 0;
    Batch batch = std::exchange(waiting_, {});
    if (beside_.valid() && beside_.wait_for(std::chrono::seconds(0)) != std::future_status::timeout) {
        store(beside_.get());
    }
    if (!beside_.valid() && has_spare_core_()) {
        beside_ = std::async(std::launch::async, &TextBatches::reduced, this, std::move(batch));
    } else {
        store(reduced(std::move(batch)));
    }
}

void TextBatches::finish() {
    store(reduced(std::exchange(waiting_, {})));
    if (beside_.valid()) store(beside_.get());
}

TextBatches::Batch TextBatches::reduced(Batch batch) const {
    for (Text& text : batch) text.entry.body = keep_.body_of(text.entry.path, text.bytes, text.entry.size);
    return batch;
}

void TextBatches::store(Batch batch) {
    for (Text& text : batch) {
        budget_.spend(text.entry);
        facts_.entries.at(text.position) = std::move(text.entry);
    }
}

}  // namespace imgcheck
