#pragma once

#include "cuda/inventory.hpp"
#include "frameworks/program.hpp"
#include "loader/resolver.hpp"

namespace imgcheck {

/// Many packages open libraries by path before the files that need them are loaded, as RAPIDS does. A library counts as
/// loaded in that way if its wheel is the asking package or one that this depends on, and one of the two calls a loader
/// function. The arguments must outlive the result.
Preloader wheel_preloader(const FileTree& tree, const Inventory& inventory, const Python& python);

}  // namespace imgcheck
