#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace imgcheck {

/// Finds the bytes of a small set in a text. It tests a window of them at a time and remembers the answers, since a
/// loop over single bytes ends at each find with a branch that the processor cannot predict.
template <std::size_t window, char... members>
class ByteFinder {
public:
    explicit ByteFinder(std::string_view text) : text_(text) {}

    /// The first position of a member at or after `at`, or the size of the text.
    [[gnu::always_inline]] std::size_t next(std::size_t at) {
        if (const std::size_t offset = at - start_; offset < window) {
            if (const std::uint64_t left = found_ >> offset; left != 0) return at + std::countr_zero(left);
            at = start_ + window;
        }
        for (; at < text_.size(); at += window) {
            start_ = at;
            found_ = text_.size() - at >= window ? members_in(text_.data() + at) : members_in_tail(text_.substr(at));
            if (found_ != 0) return at + std::countr_zero(found_);
        }
        return text_.size();
    }

private:
    // GCC and Clang turn this into SSE2 or NEON.
    using Lanes = char __attribute__((vector_size(16)));
    static_assert(window % sizeof(Lanes) == 0 && window <= 64 && ((members != '\0') && ...));
    static_assert(std::endian::native == std::endian::little);

    /// The lowest bit of each of eight bytes, side by side.
    static std::uint64_t packed(std::uint64_t bytes) {
        return (bytes & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080 >> 56;
    }

    static std::uint64_t members_in(const char* bytes) {
        std::uint64_t found = 0;
#pragma GCC unroll 4
        for (std::size_t at = 0; at < window; at += sizeof(Lanes)) {
            Lanes lanes;
            std::memcpy(&lanes, bytes + at, sizeof lanes);
            const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(((lanes == members) | ...));
            found |= (packed(halves[0]) | packed(halves[1]) << 8) << at;
        }
        return found;
    }

    [[gnu::noinline]] static std::uint64_t members_in_tail(std::string_view tail) {
        std::array<char, window> padded{};
        tail.copy(padded.data(), window);
        return members_in(padded.data());
    }

    std::string_view text_;
    /// Where the window lies. At first it ends before the text.
    std::size_t start_ = -window;
    /// A bit for each byte of the window.
    std::uint64_t found_ = 0;
};

}  // namespace imgcheck
