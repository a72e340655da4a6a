#pragma once

#include "preview/programs.hpp"

namespace imgcheck {

/// Follows the script of a RUN step, and changes the files as its programs would. Fails if the step would, for a cause
/// that a model names.
void follow_run(BuildStep& step, const std::string& script, Process process, const std::string& shell);

}  // namespace imgcheck
