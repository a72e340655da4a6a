#pragma once

#include "source/image_choice.hpp"
#include "source/source.hpp"

namespace imgcheck {

Descriptor descriptor_of(const Json& entry);

/// The type of a manifest that holds something other than an image, such as a signature or an SBOM. Else nothing.
std::string artifact_type(const Json& manifest);

/// Gathers the images beneath the entries of an index, however deep, passing over artifacts.
class IndexWalk {
public:
    IndexWalk(BlobStore& blobs, Platform wanted) : blobs_(blobs), wanted_(std::move(wanted)) {}

    /// The images that are found get `name`.
    void add(const Json& entry, const std::string& name, int depth = 0);
    const std::vector<Candidate>& candidates() const { return candidates_; }

private:
    Json read_document(const Json& entry);
    void add_image(Candidate candidate);

    BlobStore& blobs_;
    Platform wanted_;
    std::vector<Candidate> candidates_;
    std::size_t documents_ = 0;
    std::size_t bytes_ = 0;
};

}  // namespace imgcheck
