#pragma once

#include <string>
#include <string_view>

namespace imgcheck {

/// Compresses what fits in memory, such as the layer of links that a fix adds.
std::string gzip(std::string_view bytes);

}  // namespace imgcheck
