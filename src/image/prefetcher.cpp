#include "image/prefetcher.hpp"

#include <utility>

namespace imgcheck {

Prefetcher::Prefetcher(Reader& source) : thread_([this, &source] { produce(source); }) {}

Prefetcher::~Prefetcher() {
    {
        const std::lock_guard lock(mutex_);
        abandoned_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Prefetcher::produce(Reader& source) {
    for (bool ended = false; !ended;) {
        {
            std::unique_lock lock(mutex_);
            // One chunk is left alone: the consumer is still looking at it.
            changed_.wait(lock, [&] { return abandoned_ || produced_ - taken_ < chunk_count - 1; });
            if (abandoned_) return;
        }
        std::string& chunk = chunks_.at(produced_ % chunk_count);
        std::exception_ptr failure;
        try {
            chunk.resize(chunk_size);
            chunk.resize(source.fill(chunk));
        } catch (...) {
            failure = std::current_exception();
            chunk.clear();
        }
        ended = chunk.size() < chunk_size;
        {
            const std::lock_guard lock(mutex_);
            produced_ += chunk.empty() ? 0 : 1;
            ended_ = ended;
            failure_ = failure;
        }
        changed_.notify_all();
    }
}

std::string_view Prefetcher::peek() {
    if (!unread_.empty()) return unread_;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || taken_ < produced_; });
    if (taken_ == produced_) {
        if (failure_) std::rethrow_exception(failure_);
        return {};
    }
    unread_ = chunks_.at(taken_++ % chunk_count);
    lock.unlock();
    changed_.notify_all();
    return unread_;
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

void Prefetcher::drain() {
    while (!next().empty()) {
    }
}

}  // namespace imgcheck
