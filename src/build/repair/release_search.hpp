#pragma once

#include <functional>
#include <optional>

namespace imgcheck {

/// Looks for the newest of `count` releases that works, given that the one after them does not. Those that work are
/// taken to be a run, which need not start with the oldest. `hint` is a likely one. It asks at most `most_tries` times.
std::optional<std::size_t> newest_that_works(std::size_t count, std::optional<std::size_t> hint, int most_tries,
                                             const std::function<bool(std::size_t)>& works);

}  // namespace imgcheck
