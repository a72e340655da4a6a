#pragma once

#include "deployment/deployment.hpp"
#include "rules/finding.hpp"

namespace imgcheck {

/// The line of a manifest that brings a finding about, or nothing if the image does so by itself.
Place manifest_cause(const DeployedContainer& deployed, const Finding& finding);

/// The target that scans a container's own image. Fails if the manifest leaves its name to a variable.
std::string target_of(const DeployedContainer& deployed);

}  // namespace imgcheck
