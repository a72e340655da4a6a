#include "scan/shard.hpp"

#include "scan/scan.hpp"
#include "support/sha256.hpp"

namespace imgcheck {

Shard parse_shard(std::string_view text, Strings targets) {
    for (std::string& target : targets) target = shown_target(target);
    std::ranges::sort(targets);
    Shard shard{.index = parse_number(before(text, "/")).value_or(0),
                .count = parse_number(after(text, "/")).value_or(0),
                .list = short_digest(join(targets, "\n"))};
    if (!shard.is_valid()) fail("--shard takes I/N with I from 1 to N, such as 2/4");
    return shard;
}

// Neighbours in a sorted list tend to share layers, so each shard takes a stretch of it.
Strings part_of(Strings targets, const Shard& shard) {
    std::ranges::sort(targets);
    const auto boundary = [&](std::uint64_t number) {
        return targets.begin() + static_cast<std::ptrdiff_t>(targets.size() * number / shard.count);
    };
    return {boundary(shard.index - 1), boundary(shard.index)};
}

}  // namespace imgcheck
