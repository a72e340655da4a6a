#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "support/prose.hpp"

namespace imgcheck {

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
    constexpr std::uint64_t width = 30;
    const std::string bar =
        total == 0 ? "" : fmt::format("[{:<{}}] ", std::string(std::min(done, total) * width / total, '='), width);
    show(fmt::format("reading layers {}{}{}", bar, human_size(done), total == 0 ? "" : " of " + human_size(total)));
}

void ProgressBar::show(std::string_view status) {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + std::chrono::milliseconds(100);
    is_shown_ = isatty(STDERR_FILENO) != 0;
    if (is_shown_) std::ignore = std::fputs(("\r\x1b[K" + printable(shortened(status, 76))).c_str(), stderr);
}

void ProgressBar::say(std::string_view text) {
    clear();
    if (isatty(STDERR_FILENO) != 0) std::ignore = std::fputs(("imgcheck: " + printable(text) + "\n").c_str(), stderr);
}

void ProgressBar::clear() {
    const std::lock_guard lock(mutex_);
    if (is_shown_) std::ignore = std::fputs("\r\x1b[K", stderr);
    is_shown_ = false;
}

}  // namespace imgcheck
