#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "support/reader.hpp"

namespace imgcheck {

/// Whether another thread would find a core to run on. If it is empty, one always would.
using SpareCore = std::function<bool()>;

/// Reads a stream ahead on a thread of its own, so that the stages of a pipeline overlap. Until a core is spare it
/// reads on demand instead, which saves switching threads and keeps each chunk in the core's cache.
class Prefetcher : public Reader {
public:
    static constexpr std::size_t chunk_size = 512 << 10;

    /// `observe` sees each chunk in order, before the reader does.
    explicit Prefetcher(Reader& source, SpareCore has_spare_core = {}, Sink observe = {})
        : source_(source), has_spare_core_(std::move(has_spare_core)), observe_(std::move(observe)) {}
    ~Prefetcher() override;

    /// The next chunk, valid until the following call. It is empty at the end. The source's failure is rethrown here.
    std::string_view next();
    /// What next() will give.
    std::string_view peek();
    std::size_t read(std::span<char> buffer) override;
    void drain();
    /// From now on it runs further ahead while its reader lags, on memory that all such share.
    void lengthen_lead();
    /// From now on what is read ahead is observed on another thread, for a stream where that is the slowest stage.
    void observe_apart() { wants_observer_ = true; }
    /// Whether it has used up half of its lead, and so is likely to leave its core idle soon.
    bool is_far_ahead();

private:
    struct Chunk {
        std::string bytes;
        std::exception_ptr failure;

        bool is_last() const { return bytes.size() < chunk_size; }
    };

    void start_threads();
    void produce();
    void observe_queued();
    void deliver(Chunk chunk);
    bool take_empty_chunk(std::string& chunk);
    std::string_view read_on_demand();
    std::string_view take_produced();

    static constexpr std::size_t own_chunks = 16;
    static constexpr std::size_t most_unobserved = 32;
    static constexpr std::size_t on_demand_size = 128 << 10;

    Reader& source_;
    SpareCore has_spare_core_;
    Sink observe_;
    bool wants_observer_ = false;

    /// The one that the reader is looking at.
    std::string current_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Chunk> unobserved_;
    std::deque<std::string> filled_;
    std::deque<std::string> empty_ = std::deque<std::string>(own_chunks - 1);
    std::size_t borrowed_chunks_ = 0;
    bool may_borrow_ = false;
    bool ended_ = false;
    bool abandoned_ = false;
    std::exception_ptr failure_;
    std::string_view unread_;
    std::thread thread_;
    std::thread observer_;
};

}  // namespace imgcheck
