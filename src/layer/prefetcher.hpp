#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "support/reader.hpp"

namespace imgcheck {

/// Whether another thread would find a core to run on. If it is empty, one always would.
using SpareCore = std::function<bool()>;

/// Reads a stream ahead on a thread of its own, so that the stages of a pipeline overlap. Until a core is spare it
/// reads on demand instead, which saves switching threads and keeps each chunk in the core's cache.
class Prefetcher : public Reader {
public:
    static constexpr std::size_t chunk_size = 512 << 10;

    explicit Prefetcher(Reader& source, SpareCore has_spare_core = {})
        : source_(source), has_spare_core_(std::move(has_spare_core)) {}
    ~Prefetcher() override;

    /// The next chunk, valid until the following call. It is empty at the end. The source's failure is rethrown here.
    std::string_view next();
    /// What next() will give.
    std::string_view peek();
    std::size_t read(std::span<char> buffer) override;
    void drain();
    /// From now on it runs further ahead while its reader lags, on memory that all such share.
    void lengthen_lead();

private:
    void produce();
    bool take_empty_chunk(std::string& chunk);
    std::string_view read_on_demand();
    std::string_view take_produced();

    static constexpr std::size_t own_chunks = 16;
    static constexpr std::size_t on_demand_size = 128 << 10;

    Reader& source_;
    SpareCore has_spare_core_;

    /// The one that the reader is looking at.
    std::string current_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::string> filled_;
    std::vector<std::string> empty_ = std::vector<std::string>(own_chunks - 1);
    std::size_t borrowed_chunks_ = 0;
    bool may_borrow_ = false;
    bool ended_ = false;
    bool abandoned_ = false;
    std::exception_ptr failure_;
    std::string_view unread_;
    std::thread thread_;
};

}  // namespace imgcheck
