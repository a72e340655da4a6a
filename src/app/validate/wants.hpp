#pragma once

#include "analysis/container.hpp"
#include "validate/last_error.hpp"
#include "validate/traced_processes.hpp"

namespace imgcheck {

/// Something that production has and a build machine lacks.
struct Want {
    enum class Kind : std::uint8_t { gpu, network, variable, mount, first_process };

    Kind kind;
    /// Completes "it wanted …".
    std::string text;
};

/// A command that has died.
struct Death {
    LastError error;
    Attempts attempts;
    Environment environment;
    bool had_gpu = false;
};

/// What it died for want of. Nothing if the image is at fault.
std::optional<Want> want_behind(const Death& death, const Container& container);

}  // namespace imgcheck
