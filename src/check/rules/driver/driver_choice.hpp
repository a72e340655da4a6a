#pragma once

#include "cuda/driver.hpp"
#include "rules/rule.hpp"

namespace imgcheck {

/// A file in the image that a program gets in place of the host's driver.
struct DriverChoice {
    /// Its message is left to the rule.
    Violation violation;
    std::string path;
    Version version;
};

/// The choices of this kind, for libcuda.so.1 and libnvidia-ml.so.1. An image with no GPU program is asked what its
/// shell would get, and then only warned.
std::vector<DriverChoice> drivers_that_win(const Container& container, DriverKind kind);

}  // namespace imgcheck
