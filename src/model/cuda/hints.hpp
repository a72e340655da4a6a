#pragma once

#include "cuda/components.hpp"
#include "cuda/inventory.hpp"
#include "loader/resolution.hpp"

// Signs that a program opens one of NVIDIA's libraries by hand, for programs of which no description says so.
namespace imgcheck {

/// The loads that a file's function names point to. `cuda` is the program's release, and may be unknown.
std::vector<Load> hinted_loads(const FileTree& tree, const Inventory& inventory, const LoadedObject& file,
                               const Version& cuda);

/// The components whose wheels a package requires, in its extras too.
std::vector<const Component*> components_required_by(const Distribution& package);

}  // namespace imgcheck
