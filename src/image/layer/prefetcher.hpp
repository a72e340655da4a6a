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

    /// `observe` sees each chunk in order, and all of them before the reader sees the end.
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
    /// From now on what is read ahead is observed on another thread, for a stream where that is the slowest stage. The
    /// reader does not wait for that thread, so either may have the lead.
    void observe_apart() { wants_observer_ = true; }
    /// Whether it has used up half of its lead, and so is likely to leave its core idle soon.
    bool is_far_ahead();

private:
    void start_threads();
    void produce();
    bool take_empty_chunk(std::string& chunk);
    void observe_next(std::unique_lock<std::mutex>& lock);
    void observe_all();
    void recycle();
    std::string_view read_on_demand();
    std::string_view take_produced();
    std::size_t produced() const { return recycled_ + filled_.size(); }

    static constexpr std::size_t own_chunks = 16;
    static constexpr std::size_t on_demand_size = 128 << 10;

    Reader& source_;
    SpareCore has_spare_core_;
    Sink observe_;
    bool wants_observer_ = false;

    std::string on_demand_;
    std::mutex mutex_;
    std::condition_variable changed_;
    /// Those that the reader or the observer has yet to finish with.
    std::deque<std::string> filled_;
    std::deque<std::string> empty_ = std::deque<std::string>(own_chunks);
    /// Counts of the chunks that were read ahead. The reader is looking at the last one taken.
    std::size_t recycled_ = 0;
    std::size_t taken_ = 0;
    std::size_t observed_ = 0;
    std::size_t borrowed_chunks_ = 0;
    bool may_borrow_ = false;
    bool is_observing_ = false;
    bool ended_ = false;
    bool abandoned_ = false;
    std::exception_ptr failure_;
    std::string_view unread_;
    std::thread thread_;
    std::thread observer_;
};

}  // namespace imgcheck
