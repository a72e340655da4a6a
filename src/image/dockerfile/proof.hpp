#pragma once

#include "dockerfile/evaluation.hpp"

namespace imgcheck {

/// The image that a build's target starts from.
struct BaseImage {
    /// Null if they are not known.
    VariableLookup variables;
    std::string user = unknown_value;
};

/// What an edit is meant to change.
struct Intent {
    using Value = std::optional<std::string>;

    /// In the image of the target, and in those of the stages above and below it.
    Strings variables;
    /// Whether one of them may go from the first value to the second. Null if any change is meant.
    std::function<bool(const Value&, const Value&)> accepts;
    /// Of RUN steps that are added, and need root.
    Strings commands;
    /// The user accepts that those may fail, as they do on a base image whose user is not root.
    bool is_unsafe = false;
};

/// What else the edit would change, in any stage, with any build arguments and with any builder. Empty if nothing.
std::string unintended_change(const Build& original, const Build& edited, const BaseImage& base, const Intent& intent);

/// Whether a RUN step does nothing but run imgcheck, and so should see the image as it will be.
bool is_check_step(const Instruction& instruction);

}  // namespace imgcheck
