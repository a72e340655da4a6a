#pragma once

#include <string>
#include <string_view>

namespace imgcheck {

/// "error 803 in cuInit: …; the image is at fault: …".
std::string explain_error(std::string_view library, int code, std::string_view call);

}  // namespace imgcheck
