#pragma once

#include "analysis/container.hpp"

namespace imgcheck {

/// How the files of a described program depart from its description, as words that follow "which". Nothing if each of
/// NVIDIA's libraries that they link, look up or require is one that the description accounts for.
std::string surprise_in(const Container& container, const Run& run);

}  // namespace imgcheck
