#pragma once

#include "layer/keep_rules.hpp"

namespace imgcheck {

/// What is kept of scripts, profiles and the list of users. `variables` are patterns for the variables, besides the
/// loader's and CUDA's own, whose values a script may set in a way that matters.
TextKinds start_text_kinds(const Strings& variables);

/// supervisord's files.
TextKind supervisor_text_kind(const Strings& variables);

}  // namespace imgcheck
