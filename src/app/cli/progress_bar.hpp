#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>

namespace imgcheck {

/// A line on standard error, if that is a terminal and the work takes long enough to need one.
class ProgressBar {
public:
    ProgressBar() = default;
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() { clear(); }

    /// `total` is 0 if it is unknown. Any thread may call this.
    void update(std::uint64_t done, std::uint64_t total);
    void show(std::string_view status);
    /// A line that stays, if standard error is a terminal.
    void say(std::string_view text);
    void clear();

private:
    std::mutex mutex_;
    std::chrono::steady_clock::time_point next_draw_ =
        std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    bool is_shown_ = false;
};

}  // namespace imgcheck
