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
    changed_.wait(lock, [&] { return abandoned_ || unobserved_.size() < most_unobserved; });
    if (abandoned_ || ended_) return false;
    if (empty_.empty() && may_borrow_ && shared_chunks().try_acquire()) {
        ++borrowed_chunks_;
        return true;
    }
    changed_.wait(lock, [&] { return abandoned_ || !empty_.empty(); });
    if (abandoned_) return false;
    // The oldest, since writing to memory that is still in the reader's cache slows inflating by a tenth.
    chunk = std::move(empty_.front());
    empty_.pop_front();
    return true;
}

void Prefetcher::produce() {
    for (bool ended = false; !ended;) {
        Chunk chunk;
        if (!take_empty_chunk(chunk.bytes)) return;
        chunk.failure = fill_chunk(source_, chunk.bytes, chunk_size);
        ended = chunk.is_last();
        if (std::unique_lock lock(mutex_); observer_.joinable()) {
            unobserved_.push_back(std::move(chunk));
            changed_.notify_all();
        } else {
            lock.unlock();
            deliver(std::move(chunk));
        }
    }
}

void Prefetcher::observe_queued() {
    for (;;) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return abandoned_ || ended_ || !unobserved_.empty(); });
        if (abandoned_ || ended_) return;
        Chunk chunk = std::move(unobserved_.front());
        unobserved_.pop_front();
        lock.unlock();
        deliver(std::move(chunk));
    }
}

void Prefetcher::deliver(Chunk chunk) {
    try {
        if (observe_) observe_(chunk.bytes);
    } catch (...) {
        chunk = {.failure = std::current_exception()};
    }
    {
        const std::lock_guard lock(mutex_);
        ended_ = chunk.is_last();
        failure_ = chunk.failure;
        if (!chunk.bytes.empty()) filled_.push_back(std::move(chunk.bytes));
    }
    changed_.notify_all();
}

std::string_view Prefetcher::read_on_demand() {
    failure_ = fill_chunk(source_, current_, on_demand_size);
    ended_ = current_.size() < on_demand_size;
    if (failure_) std::rethrow_exception(failure_);
    if (observe_) observe_(current_);
    return current_;
}

std::string_view Prefetcher::take_produced() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || !filled_.empty(); });
    if (filled_.empty()) {
        if (failure_) std::rethrow_exception(failure_);
        return {};
    }
    empty_.push_back(std::exchange(current_, std::move(filled_.front())));
    filled_.pop_front();
    lock.unlock();
    changed_.notify_all();
    return current_;
}

void Prefetcher::start_threads() {
    if (!thread_.joinable() && !ended_ && (!has_spare_core_ || has_spare_core_())) {
        thread_ = std::thread([this] { produce(); });
    }
    if (wants_observer_ && thread_.joinable() && !observer_.joinable()) {
        const std::lock_guard lock(mutex_);
        observer_ = std::thread([this] { observe_queued(); });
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
    return filled_.size() * 2 >= own_chunks + borrowed_chunks_;
}

void Prefetcher::drain() {
    while (!next().empty()) {
    }
}

}  // namespace imgcheck
