#pragma once

#include "frameworks/site_packages.hpp"

namespace imgcheck {

/// The packages with GPU code that no description covers. `is_open_ended` says that anything may be imported.
std::vector<Program> find_gpu_packages(const SitePackages& site, bool is_open_ended);

/// One program that imports every extension module which none of `site.programs` loads.
Program other_modules(const SitePackages& site);

}  // namespace imgcheck
