#include "repair/release_search.hpp"

#include <set>
#include <vector>

namespace imgcheck {

std::optional<std::size_t> newest_that_works(std::size_t count, std::optional<std::size_t> hint, int most_tries,
                                             const std::function<bool(std::size_t)>& works) {
    std::set<std::size_t> failed{count};
    std::optional<std::size_t> best;
    const auto ask = [&](std::size_t release) {
        if (failed.contains(release) || most_tries-- <= 0) return;
        if (works(release)) {
            best = release;
        } else {
            failed.insert(release);
        }
    };
    std::vector<std::size_t> probes;
    if (hint) probes.push_back(*hint);
    for (const std::size_t eighth : {4U, 6U, 2U, 7U, 0U, 1U, 5U, 3U}) probes.push_back(count * eighth / 8);
    for (const std::size_t release : probes) {
        if (!best) ask(release);
    }
    while (best && most_tries > 0 && *failed.upper_bound(*best) > *best + 1) {
        ask((*best + *failed.upper_bound(*best)) / 2);
    }
    return best;
}

}  // namespace imgcheck
