#pragma once

#include "deployment/deployment.hpp"

namespace imgcheck {

bool is_kubernetes_object(const Yaml& document);
/// The documents, with each list replaced by its items.
std::vector<Yaml> kubernetes_objects(const std::vector<Yaml>& documents);
/// The containers of every pod in these documents, whatever kind of object holds it.
DeployedContainers kubernetes_containers(const std::vector<Yaml>& documents);

}  // namespace imgcheck
