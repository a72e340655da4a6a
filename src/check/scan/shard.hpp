#pragma once

#include "report/report.hpp"

namespace imgcheck {

/// Reads `I/N`, as a part of these targets.
Shard parse_shard(std::string_view text, Strings targets);
/// The targets that fall to a shard.
Strings part_of(Strings targets, const Shard& shard);

}  // namespace imgcheck
