#pragma once

#include "rules/rule.hpp"

// What a mount holds and what a Secret sets is not known, so no error may rest on it.
namespace imgcheck {

/// The ways of starting the variant that matter, followed without the values that are not known.
std::vector<Start> starts_of(const ImageVariant& variant);

/// Makes an error conditional if a mount, a variable that is not known or the lack of a GPU request may undo it.
void account_for_unknowns(const Container& container, Violation& violation);
/// The same for one variable that a rule knows to matter.
void doubt_if_unknown(const Container& container, const std::string& variable, Violation& violation);

}  // namespace imgcheck
