#pragma once

#include "frameworks/site_packages.hpp"

// The `{…}` in a description's patterns. One may stand for several values, or for none, which drops its pattern.
namespace imgcheck {

/// The first one that is not known or not closed, or nothing.
std::string unknown_placeholder(std::string_view pattern);

Strings expand_placeholders(std::string_view pattern, const SitePackages& site, const Program& program);

}  // namespace imgcheck
