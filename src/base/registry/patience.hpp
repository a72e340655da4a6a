#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>

namespace imgcheck {

/// How much longer one piece of work may wait on the network while getting nowhere. Its retries, redirects and sign-ins
/// all draw on the same amount, so that their limits cannot multiply. A trickle counts as getting nowhere.
class Patience {
public:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::seconds default_limit{100};

    explicit Patience(Clock::duration limit) : limit_(limit) {}

    Clock::duration left() const { return std::max(limit_ - lost_ - waited_, Clock::duration::zero()); }
    /// A connection that is silent for this long is dropped, which leaves time to try others.
    Clock::duration longest_silence() const { return std::min(left(), limit_ * 2 / 5); }

    void note_wait(Clock::time_point since) { waited_ += Clock::now() - since; }
    /// Forgives the waits of this attempt, once enough has been sent or received.
    void note_traffic(std::size_t bytes);
    /// Forgives earlier attempts too, once enough has arrived that none of them brought.
    void note_progress(std::size_t bytes);

    /// Pauses after a failed attempt, for as long as a Retry-After header says if there is one. Returns false at once
    /// if it is time to give up.
    bool pause_to_retry(const std::string& retry_after = {});

private:
    Clock::duration limit_;
    Clock::duration lost_{};
    Clock::duration waited_{};
    std::size_t traffic_ = 0;
    std::size_t progress_ = 0;
    int failures_ = 0;
};

}  // namespace imgcheck
