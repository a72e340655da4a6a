#pragma once

#include "source/patched_image.hpp"

namespace imgcheck {

/// Fails if writing to `destination` would replace the source, or something that is not an image.
void check_destination(const Target& source, const Target& destination);

/// The name is written last, so a failure leaves what was there before.
void write_image(ImageSource& source, const ImagePatch& patch, const Target& destination,
                 const RegistryOptions& registry);

}  // namespace imgcheck
