#pragma once

#include "rules/rule.hpp"

namespace imgcheck {

/// The checks that could not be made and the loader's problems that were set aside, each with its reason.
Unknowns skipped_checks(const Diagnosis& diagnosis);

}  // namespace imgcheck
