#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace imgcheck {

/// imgcheck cannot do its job. The message is one line that names the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
    throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Fails with "cannot ACTION SUBJECT: " and the text of errno.
[[noreturn]] void fail_system(std::string_view action, std::string_view subject);

}  // namespace imgcheck
