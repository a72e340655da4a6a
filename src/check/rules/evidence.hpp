#pragma once

#include "rules/rule.hpp"

namespace imgcheck {

/// Completes the evidence of each error from its programs, its problems of the loader, its variable and its edits.
void add_evidence(const Container& container, Violations& violations);

}  // namespace imgcheck
