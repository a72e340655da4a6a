#pragma once

#include "dockerfile/build.hpp"

namespace imgcheck {

/// An `export` at the end of a RUN step does nothing. Each becomes an ENV line if that would mean the same, and gets a
/// note either way. Says whether one was left.
bool mend_idle_exports(Build& build, Strings& notes);

}  // namespace imgcheck
