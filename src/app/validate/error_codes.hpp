#pragma once

#include <string>
#include <string_view>

namespace imgcheck {

/// "error 803 in cuInit: …; the image is at fault: …".
std::string explain_error(std::string_view library, int code, std::string_view call);

/// Whether CUPTI's code says that the host lets nobody in this container profile.
bool is_refusal_to_profile(int cupti_code);

}  // namespace imgcheck
