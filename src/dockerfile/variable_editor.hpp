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
};

struct VariableEdit {
    Build build;
    /// The value no longer follows the base image's.
    bool stops_inheriting = false;
};

/// The smallest edit after which the target has this value and every other variable has its old one. Nothing if there
/// is none, as when a variable of the base image would have to be removed.
std::optional<VariableEdit> set_variable(const Build& build, const VariableChange& change);

/// An ENV line that turns `old_value` into `new_value`, referring to the variable if a list only grows at its ends.
std::string env_line(const std::string& name, const std::string& old_value, const std::string& new_value,
                     char escape = '\\');

}  // namespace imgcheck
