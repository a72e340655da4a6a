#pragma once

#include <string>
#include <string_view>

namespace imgcheck {

std::string base64_encode(std::string_view bytes);
/// Empty if `text` is not base64.
std::string base64_decode(std::string_view text);

}  // namespace imgcheck
