#pragma once

#include "deployment/deployment.hpp"

namespace imgcheck {

/// Sets a container's variables from its `envFrom` and `env`, and from the ConfigMaps and Secrets among `objects`.
void read_kubernetes_variables(const Yaml& spec, const std::vector<Yaml>& objects, const std::string& name_space,
                               DeployedContainer& container);

/// Fills in each `$(NAME)` as the kubelet does: from the container's own variables, and never from the image's.
std::string expand_references(const Yaml& text, const DeployedContainer& container);

}  // namespace imgcheck
