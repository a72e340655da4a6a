#pragma once

#include "indexes/fetcher.hpp"
#include "indexes/package_file.hpp"

namespace imgcheck {

/// The files that a page of a Python package index lists, in JSON or HTML. None if there is no such page.
PackageFiles files_on_page(Fetcher& fetcher, const std::string& url);

}  // namespace imgcheck
