#pragma once

// Documents that are made from the commands and rules, so that they cannot go stale.

#include <string>

namespace imgcheck {

std::string rules_page();
std::string errors_page();
std::string commands_page();
/// In roff.
std::string manual_page();

}  // namespace imgcheck
