#pragma once

#include "dockerfile/build.hpp"

namespace imgcheck {

struct VariableChange {
    std::string name;
    /// Nothing to remove the variable.
    std::optional<std::string> value;
    /// The variables of the base image.
    VariableLookup base;
    /// The instruction after which a new ENV line goes, if one is needed.
    std::size_t new_line_after = 0;
    /// False if `base` is only one of the bases that the edit must suit.
    bool knows_base = true;
};

struct VariableEdit {
    Build build;
    /// The value no longer follows the base image's.
    bool stops_inheriting = false;
    /// What else the edit would have changed. If there is anything, `build` is as it was.
    std::string objection;
};

/// An edit after which the target has this value, and which is proved to change nothing else. Nothing if no
/// edit gives the value at all, as when a variable of the base image would have to be removed.
std::optional<VariableEdit> set_variable(const Build& build, const VariableChange& change);

/// The build with whole lines added after the instruction at `position`.
Build with_lines(const Build& build, std::size_t position, const Strings& new_lines);

/// The position of the target's last RUN step that does more than run imgcheck, or 0.
std::size_t last_build_step(const Build& build);

/// An ENV line that turns `old_value` into `new_value`, referring to the variable if a list only grows at its ends.
std::string env_line(const std::string& name, const std::string& old_value, const std::string& new_value,
                     char escape = '\\');

}  // namespace imgcheck
