#pragma once

#include "analysis/container.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// Compares the files that a program really loaded with the ones that the scan predicts.
Outcome compare_with_prediction(const Container& container, const Run& run, const Strings& files);

}  // namespace imgcheck
