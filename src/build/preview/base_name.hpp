#pragma once

#include "support/text.hpp"
#include "support/version.hpp"

namespace imgcheck {

/// What the name of a base image says.
struct BaseName {
    explicit BaseName(const std::string& image);

    Version cuda;
    Version python;
    /// Its NVIDIA_REQUIRE_CUDA, as far as that is known.
    std::string requirement;
    /// Some builds of the tag let further driver branches through.
    bool may_allow_more = false;
};

}  // namespace imgcheck
