#pragma once

#include "rules/rule.hpp"

namespace imgcheck {

/// The rules see a container that runs as its caller as they see any other. This says which of their violations the
/// runtime has caused and what cures those, and lowers the ones on which sites differ.
void account_for_caller(const Container& container, Violation& violation);

/// For a violation that arises under only this variant of Apptainer.
void limit_to_release(Violation& violation, Runtime runtime);

}  // namespace imgcheck
