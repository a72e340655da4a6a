#include "registry/parallel_download.hpp"

#include <array>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "registry/download.hpp"

namespace imgcheck {
namespace {

constexpr std::uint64_t part_size = 8 << 20;
constexpr std::size_t connections_for_a_blob = 5;
/// The part that is being read, and one for each connection. This bounds the memory.
constexpr std::size_t parts_held = connections_for_a_blob + 1;

/// The first part is streamed, and shows whether the server sends parts. Threads fetch the others ahead of the reader.
class ParallelDownload : public Reader {
public:
    ParallelDownload(RegistrySession& session, std::string digest, std::uint64_t size)
        : session_(session), digest_(std::move(digest)), size_(size) {}
    ~ParallelDownload() override { stop_fetching(); }

    std::size_t read(std::span<char> buffer) override {
        if (!stream_ && current_ == 0) start();
        for (;;) {
            const std::size_t count = stream_ ? stream_->read(buffer) : unread_.copy(buffer.data(), buffer.size());
            if (!stream_) unread_.remove_prefix(count);
            offset_ += count;
            if (count > 0 || offset_ == size_) return count;
            take_next_part();
        }
    }

private:
    struct Part {
        enum class State : std::uint8_t { pending, here, refused, failed };
        State state = State::pending;
        std::string bytes;
        std::exception_ptr failure;
    };

    void start() {
        stream_ = std::make_unique<BlobDownload>(session_, digest_, size_);
        std::optional<Url> place;
        if (!stream_->ask_for_part(part_size, place)) return;
        while (fetchers_.size() < connections_for_a_blob) fetchers_.emplace_back([this, place] { fetch_parts(place); });
    }

    void take_next_part() {
        stream_.reset();
        std::unique_lock lock(mutex_);
        parts_.at(current_++ % parts_held).state = Part::State::pending;
        changed_.notify_all();
        const Part& part = parts_.at(current_ % parts_held);
        changed_.wait(lock, [&] { return part.state != Part::State::pending; });
        lock.unlock();
        if (part.state == Part::State::failed) std::rethrow_exception(part.failure);
        unread_ = part.bytes;
        if (part.state == Part::State::here) return;
        // The server has stopped sending parts, or minds so many connections. One may still do.
        stop_fetching();
        stream_ = std::make_unique<BlobDownload>(session_, digest_, size_, offset_);
    }

    void fetch_parts(std::optional<Url> place) {
        std::unique_lock lock(mutex_);
        for (;;) {
            changed_.wait(lock, [&] { return is_stopped_ || next_ < current_ + parts_held; });
            if (is_stopped_ || next_ * part_size >= size_) return;
            const std::uint64_t number = next_++;
            Part& part = parts_.at(number % parts_held);
            lock.unlock();
            const Part::State state = fetch(number * part_size, part, place);
            lock.lock();
            part.state = state;
            changed_.notify_all();
        }
    }

    Part::State fetch(std::uint64_t start, Part& part, std::optional<Url>& place) {
        try {
            part.bytes.resize(std::min(part_size, size_ - start));
            BlobDownload download(session_, digest_, size_, start);
            if (!download.ask_for_part(start + part.bytes.size(), place)) return Part::State::refused;
            for (std::span<char> rest = part.bytes; !rest.empty() && !is_stopped_;) {
                rest = rest.subspan(download.read(rest));
            }
            return Part::State::here;
        } catch (const NetworkError&) {
            part.failure = std::current_exception();
        } catch (const Error&) {
            return Part::State::refused;
        } catch (...) {
            part.failure = std::current_exception();
        }
        return Part::State::failed;
    }

    void stop_fetching() {
        {
            const std::lock_guard lock(mutex_);
            is_stopped_ = true;
        }
        changed_.notify_all();
        fetchers_.clear();
    }

    RegistrySession& session_;
    std::string digest_;
    std::uint64_t size_;
    std::uint64_t offset_ = 0;
    std::unique_ptr<BlobDownload> stream_;
    std::string_view unread_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::array<Part, parts_held> parts_;
    /// The numbers of the part that is being read, and of the first that no thread has taken.
    std::uint64_t current_ = 0;
    std::uint64_t next_ = 1;
    std::atomic<bool> is_stopped_ = false;
    std::vector<std::jthread> fetchers_;
};

}  // namespace

std::unique_ptr<Reader> download_blob(RegistrySession& session, const std::string& digest, std::uint64_t size) {
    if (size > 2 * part_size) return std::make_unique<ParallelDownload>(session, digest, size);
    return std::make_unique<BlobDownload>(session, digest, size);
}

}  // namespace imgcheck
