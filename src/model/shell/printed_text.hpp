#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// What `echo` or `printf` writes. dash's `echo` always reads escapes, and prints `-e` as any other word.
std::string printed_text(const Strings& command, bool is_dash);

}  // namespace imgcheck
