#pragma once

#include "engine/engine.hpp"
#include "source/source.hpp"

// An engine's `save` streams every byte of an image, which takes a minute for a large one. These do without it.
namespace imgcheck {

/// The image, with its facts from the cache, from the engine's storage or from a helper. It has no blobs to copy. Fails
/// with the reason if `save` is needed.
ImageSource open_unsaved(const Target& target, const Engine& engine, const StoredImage& image,
                         const SourceOptions& options);

/// Notes what `open_unsaved` will need to find a saved image's layers in the cache.
void remember_saved(const ImageSource& saved, const StoredImage& image, LayerCache& cache);

}  // namespace imgcheck
