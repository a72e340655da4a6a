#include "layer/prefetcher.hpp"

#include <semaphore>
#include <utility>

#include "support/parallel.hpp"

namespace imgcheck {
namespace {

/// Leaves the chunk shorter than `size` only at the end of the stream, and empty after a failure, which it returns.
std::exception_ptr fill_chunk(Reader& source, std::string& chunk, std::size_t size) {
    try {
        chunk.resize(size);
        chunk.resize(source.fill(chunk));
        return nullptr;
    } catch (...) {
        chunk.clear();
        return std::current_exception();
    }
}

/// Returns the observer's failure.
std::exception_ptr show(const Sink& observe, std::string_view chunk) {
    try {
        if (observe) observe(chunk);
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

/// Sources are outlined more slowly than they are inflated or hashed, and lie in runs of about this size between the
/// libraries.
std::counting_semaphore<>& shared_chunks() {
    static std::counting_semaphore<> chunks(
        static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(96 << 20, usable_memory() / 16) / Prefetcher::chunk_size));
    return chunks;
}

}  // namespace

Prefetcher::~Prefetcher() {
    {
        const std::lock_guard lock(mutex_);
        abandoned_ = true;
    }
    changed_.notify_all();
    if (thread_.joinable()) thread_.join();
    if (observer_.joinable()) observer_.join();
    shared_chunks().release(static_cast<std::ptrdiff_t>(borrowed_chunks_));
}

/// False if the reader has gone, or the observer has failed.
bool Prefetcher::take_empty_chunk(std::string& chunk) {
    std::unique_lock lock(mutex_);
    if (empty_.empty() && may_borrow_ && shared_chunks().try_acquire()) {
        ++borrowed_chunks_;
        empty_.emplace_back();
    }
    changed_.wait(lock, [&] { return abandoned_ || ended_ || !empty_.empty(); });
    if (abandoned_ || ended_) return false;
    // The oldest, since writing to memory that is still in the reader's cache slows inflating by a tenth.
    chunk = std::move(empty_.front());
    empty_.pop_front();
    return true;
}

void Prefetcher::produce() {
    for (std::string chunk; take_empty_chunk(chunk);) {
        const std::exception_ptr failure = fill_chunk(source_, chunk, chunk_size);
        std::unique_lock lock(mutex_);
        if (ended_) return;
        failure_ = failure;
        ended_ = chunk.size() < chunk_size;
        if (!chunk.empty()) filled_.push_back(std::exchange(chunk, {}));
        if (!observer_.joinable() && observed_ < produced()) observe_next(lock);
        lock.unlock();
        changed_.notify_all();
    }
}

void Prefetcher::observe_next(std::unique_lock<std::mutex>& lock) {
    const std::string_view chunk = filled_[observed_ - recycled_];
    is_observing_ = true;
    lock.unlock();
    const std::exception_ptr failure = show(observe_, chunk);
    lock.lock();
    is_observing_ = false;
    observed_ = failure ? produced() : observed_ + 1;
    if (failure) {
        failure_ = failure;
        ended_ = true;
    }
    recycle();
}

void Prefetcher::observe_all() {
    for (;;) {
        std::unique_lock lock(mutex_);
        // The producer may still be at the last chunk that it observes itself.
        changed_.wait(lock, [&] { return abandoned_ || (!is_observing_ && (ended_ || observed_ < produced())); });
        if (abandoned_ || observed_ == produced()) return;
        observe_next(lock);
        lock.unlock();
        changed_.notify_all();
    }
}

void Prefetcher::recycle() {
    for (; recycled_ < observed_ && recycled_ + 1 < taken_; ++recycled_) {
        empty_.push_back(std::move(filled_.front()));
        filled_.pop_front();
    }
}

std::string_view Prefetcher::read_on_demand() {
    failure_ = fill_chunk(source_, on_demand_, on_demand_size);
    if (!failure_) failure_ = show(observe_, on_demand_);
    ended_ = failure_ || on_demand_.size() < on_demand_size;
    if (failure_) std::rethrow_exception(failure_);
    return on_demand_;
}

std::string_view Prefetcher::take_produced() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return taken_ < produced() || (ended_ && observed_ == produced()); });
    if (taken_ == produced()) {
        if (failure_) std::rethrow_exception(failure_);
        return {};
    }
    const std::string_view chunk = filled_[taken_++ - recycled_];
    recycle();
    lock.unlock();
    changed_.notify_all();
    return chunk;
}

void Prefetcher::start_threads() {
    if (!thread_.joinable() && !ended_ && (!has_spare_core_ || has_spare_core_())) {
        thread_ = std::thread([this] { produce(); });
    }
    if (wants_observer_ && thread_.joinable() && !observer_.joinable()) {
        const std::lock_guard lock(mutex_);
        observer_ = std::thread([this] { observe_all(); });
    }
}

std::string_view Prefetcher::peek() {
    if (!unread_.empty()) return unread_;
    start_threads();
    return unread_ = thread_.joinable() || ended_ ? take_produced() : read_on_demand();
}

std::string_view Prefetcher::next() {
    peek();
    return std::exchange(unread_, {});
}

std::size_t Prefetcher::read(std::span<char> buffer) {
    const std::size_t count = peek().copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    return count;
}

void Prefetcher::lengthen_lead() {
    const std::lock_guard lock(mutex_);
    may_borrow_ = true;
}

bool Prefetcher::is_far_ahead() {
    const std::lock_guard lock(mutex_);
    return observed_ >= taken_ + (own_chunks + borrowed_chunks_) / 2;
}

void Prefetcher::drain() {
    while (!next().empty()) {
    }
}

}  // namespace imgcheck
