#pragma once

#include <regex.h>

#include "support/text.hpp"

namespace imgcheck {

/// A pattern of grep or sed, matched by the C library.
class PosixRegex {
public:
    /// Gives up on one that is not valid, or whose cost cannot be bounded.
    PosixRegex(const std::string& pattern, bool is_extended, bool ignores_case);
    PosixRegex(const PosixRegex&) = delete;
    PosixRegex& operator=(const PosixRegex&) = delete;
    ~PosixRegex() { regfree(&compiled_); }

    /// The first match from `start` on, and then its nine groups, as parts of `line`. Empty if there is none.
    std::vector<std::string_view> find(const std::string& line, std::size_t start = 0) const;

private:
    regex_t compiled_{};
};

}  // namespace imgcheck
