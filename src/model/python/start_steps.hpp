#pragma once

#include "support/text.hpp"

// The first steps of an outline, which tell what a source means for the start of a container.
namespace imgcheck {

std::string start_steps(std::string_view source, bool may_replace_process);

bool lists_needs(std::string_view outline);
Strings variables_set_in(std::string_view outline);
/// Empty if there is none.
std::string handover_script(std::string_view outline);

}  // namespace imgcheck
