#pragma once

#include "deployment/deployment.hpp"

namespace imgcheck {

bool is_compose_project(const Yaml& document);
/// The services of one project, whose later files override the earlier.
DeployedContainers compose_containers(const std::vector<Yaml>& files, Strings profiles);

}  // namespace imgcheck
