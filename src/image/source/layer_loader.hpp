#pragma once

#include "source/source.hpp"

namespace imgcheck {

/// The facts of each of the source's layers, from the cache or else read in parallel and verified. A failure names the
/// layer.
std::vector<SharedFacts> load_layers(ImageSource& source, const SourceOptions& options);

}  // namespace imgcheck
