#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// Where a mount is in the container, or nothing. It reads PATH, `-v`'s SOURCE:PATH:OPTIONS and `--mount`'s
/// type=bind,source=SOURCE,target=PATH.
std::string mount_target(std::string_view text);

}  // namespace imgcheck
