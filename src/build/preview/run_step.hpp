#pragma once

#include "preview/programs.hpp"

namespace imgcheck {

/// `shell` is the command line of the shell that runs it, and is not empty.
void follow_run(BuildStep& step, const std::string& script, const Process& process, const Strings& shell);

}  // namespace imgcheck
