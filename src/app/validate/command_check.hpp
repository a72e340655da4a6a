#pragma once

#include "rules/rule.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// Who to become so as to act as this user. Nothing if that is this process's user, or cannot be changed.
std::optional<ProcessOwner> owner_for(const Identity& user);

/// The `command` stage: asks the kernel whether the command, and each file that the scan doubts, can be run or read.
std::vector<StageResult> check_command(const Container& container, const Findings& findings);

}  // namespace imgcheck
