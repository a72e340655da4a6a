#pragma once

#include "packages/catalog.hpp"

// On a Jetson the runtime mounts some hundreds of the host's libraries, which its `drivers.csv` lists.
namespace imgcheck {

/// One of those that only a Jetson has.
bool is_jetson_library(std::string_view name);

/// Those that some file of the image needs.
Strings jetson_libraries_needed(const Catalog& catalog);

}  // namespace imgcheck
