#pragma once

#include "shell/syntax.hpp"

namespace imgcheck {

/// The commands of a step, with its redirections of files turned into calls that the models follow.
ShellCommand parse_step(std::string_view script);

}  // namespace imgcheck
