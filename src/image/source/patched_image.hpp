#pragma once

#include "source/source.hpp"

namespace imgcheck {

struct ImagePatch {
    /// No value means that the variable is removed.
    std::vector<std::pair<std::string, std::optional<std::string>>> variables;
    /// The entries of one new layer, parents first. None means no layer.
    std::vector<LayerEntry> entries;
    /// For the history.
    std::string layer_instruction;
};

struct OutgoingBlob {
    Descriptor descriptor;
    /// Reading to the end fails if the bytes do not match the digest.
    std::function<std::unique_ptr<Reader>()> open;
};

/// An image that is ready to be written. It reads the old layers from the source, which must outlive it.
struct PatchedImage {
    OutgoingBlob config;
    std::vector<OutgoingBlob> layers;
    Json annotations;

    /// With Docker's media types or OCI's.
    OutgoingBlob manifest(bool docker_types) const;
};

PatchedImage patch_image(ImageSource& source, const ImagePatch& patch);

Json descriptor_json(const Descriptor& descriptor);

}  // namespace imgcheck
