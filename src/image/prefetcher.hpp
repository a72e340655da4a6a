#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "support/reader.hpp"

namespace imgcheck {

/// Reads a stream ahead on a thread of its own, so that the stages of a pipeline overlap.
class Prefetcher : public Reader {
public:
    explicit Prefetcher(Reader& source);
    ~Prefetcher() override;

    /// The next chunk, valid until the following call. It is empty at the end. The source's failure is rethrown here.
    std::string_view next();
    /// What next() will give.
    std::string_view peek();
    std::size_t read(std::span<char> buffer) override;
    void drain();

private:
    void produce(Reader& source);

    static constexpr std::size_t chunk_size = 512 << 10;
    static constexpr std::size_t chunk_count = 16;

    std::array<std::string, chunk_count> chunks_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t produced_ = 0;
    std::size_t taken_ = 0;
    bool ended_ = false;
    bool abandoned_ = false;
    std::exception_ptr failure_;
    std::string_view unread_;
    std::thread thread_;
};

}  // namespace imgcheck
