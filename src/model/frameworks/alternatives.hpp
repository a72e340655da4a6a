#pragma once

#include "frameworks/site_packages.hpp"

namespace imgcheck {

/// Groups the files that are builds of one thing: those whose paths differ only by a tag such as `cu12`, `avx2` or a
/// major. Builds for another CUDA or framework than the environment's are left out, and with them a group of which none
/// fits. A library comes before the modules that may need it.
std::vector<Strings> group_alternatives(const SitePackages& site, const Strings& paths);

}  // namespace imgcheck
