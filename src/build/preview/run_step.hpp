#pragma once

#include "preview/programs.hpp"

namespace imgcheck {

/// Follows the script of a RUN step, and changes the files as its programs would. Fails if the step would, for a cause
/// that a model names. `shell` is the command line of the shell that runs it, and is not empty.
void follow_run(BuildStep& step, const std::string& script, const Process& process, const Strings& shell);

}  // namespace imgcheck
