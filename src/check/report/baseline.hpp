#pragma once

#include "report/report.hpp"

namespace imgcheck {

/// Marks each finding that the baseline has, for the same image, at the same severity or higher. Returns what the user
/// should know about which images were compared.
Strings apply_baseline(Report& report, const Report& baseline);

}  // namespace imgcheck
