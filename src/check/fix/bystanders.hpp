#pragma once

#include "analysis/container.hpp"

namespace imgcheck {

/// What a change of the library path does to files that it was not made for.
struct SideEffects {
    /// How many needs get another file that still serves them.
    std::size_t changes = 0;
    /// The first file that would break, and why. Empty if none would.
    std::string harm;
};

/// Looks up again, for every ELF file in the image, each name that a directory on either path holds.
SideEffects side_effects(const Container& before, const Container& after);

}  // namespace imgcheck
