#pragma once

#include "frameworks/site_packages.hpp"

namespace imgcheck {

/// The process of a Python command, with the extension modules that it always imports, in order. One more program
/// follows for each package that its own code imports only behind a guard or in a function.
std::vector<Program> application_programs(const SitePackages& site, const PythonCommand& command);

}  // namespace imgcheck
