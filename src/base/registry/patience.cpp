#include "registry/patience.hpp"

#include <ctime>
#include <thread>
#include <utility>

#include "support/text.hpp"

namespace imgcheck {
namespace {

constexpr int most_attempts = 5;
constexpr std::size_t more_than_a_trickle = 64 << 10;

std::chrono::milliseconds pause_for(int failures, const std::string& retry_after) {
    constexpr std::int64_t a_day = 86'400;
    if (const auto seconds = parse_number(retry_after)) {
        return std::chrono::seconds(std::min<std::uint64_t>(*seconds, a_day));
    }
    if (std::tm date{}; strptime(retry_after.c_str(), "%a, %d %b %Y %H:%M:%S", &date)) {
        return std::chrono::seconds(std::clamp<std::int64_t>(timegm(&date) - std::time(nullptr), 0, a_day));
    }
    return std::chrono::milliseconds(100 << failures);
}

}  // namespace

void Patience::note_traffic(std::size_t bytes) {
    traffic_ += bytes;
    if (traffic_ < more_than_a_trickle) return;
    traffic_ = 0;
    waited_ = {};
}

void Patience::note_progress(std::size_t bytes) {
    progress_ += bytes;
    if (progress_ >= more_than_a_trickle) *this = Patience(limit_);
}

bool Patience::pause_to_retry(const std::string& retry_after) {
    lost_ += std::exchange(waited_, {});
    const std::chrono::milliseconds pause = pause_for(++failures_, retry_after);
    if (failures_ >= most_attempts || pause >= left()) return false;
    std::this_thread::sleep_for(pause);
    lost_ += pause;
    return true;
}

}  // namespace imgcheck
