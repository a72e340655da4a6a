#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// What GNU sed makes of a text. It knows `s`, `d`, `p`, `a`, `i` and `c` with their addresses, and gives up on more.
std::string run_sed_script(std::string_view script, std::string_view text, bool is_extended, bool is_quiet);

}  // namespace imgcheck
