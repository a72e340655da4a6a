#pragma once

#include "analysis/context.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// Compares the files that a program really loaded with the ones that the scan predicts.
Outcome compare_with_prediction(const Context& context, const Run& run, const Strings& files);

}  // namespace imgcheck
