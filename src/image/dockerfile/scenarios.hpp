#pragma once

#include "dockerfile/evaluation.hpp"

namespace imgcheck {

/// Other build arguments with which the same Dockerfile may be built.
struct Scenario {
    /// "with another value of CUDA_VERSION". Empty for the build that was asked for.
    std::string description;
    Variables arguments;
    /// Even a base image of the same name may then have other variables.
    bool is_other_platform = false;
};

/// The build as it is, and then with each argument that a value depends on empty, unknown, and naming each stage that
/// it can select in a FROM. An unknown value stands for all others, since a Dockerfile cannot compare values.
std::vector<Scenario> scenarios_of(const Build& build);

}  // namespace imgcheck
