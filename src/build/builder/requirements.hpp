#pragma once

#include "packages/requirement.hpp"

namespace imgcheck {

/// Those that a requirements.txt spells out, without its options and the files that it includes.
Requirements requirements_in(std::string_view text);

/// The requirement that rules out one of these `name==version` pins, or nothing. One with a marker may not apply, and
/// is left to pip.
std::string conflicting_requirement(const Requirements& requirements, const Strings& pins);

}  // namespace imgcheck
