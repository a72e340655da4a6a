#pragma once

#include "validate/blame.hpp"

namespace imgcheck {

struct StartOptions {
    /// A command that is still running after this long has started.
    std::chrono::seconds time{30};
    /// A command that succeeds once the container works. It may be empty.
    Strings health_check;
};

/// Runs the container's own command where imgcheck runs, and ends it again.
StageResult check_start(const Container& container, const Blame& blame, const StartOptions& options, bool has_gpu,
                        bool requires_gpu);

}  // namespace imgcheck
