#pragma once

#include "dockerfile/proof.hpp"
#include "rules/finding.hpp"
#include "source/image.hpp"

// Which parts of a Dockerfile made which parts of an image.
namespace imgcheck {

struct DockerfileChoice {
    std::string path;
    /// Empty to go by the image's history, and else by the last stage.
    std::string target;
    Variables arguments;
    /// Stands in for the file's content, if it is not empty.
    std::string text;
};

/// Reads and parses the file. Failures name it. `image` may be null.
Build open_build(const DockerfileChoice& choice, const Image* image);

/// The Dockerfile or Containerfile in a directory, or nothing.
std::string default_dockerfile(const std::string& directory);

/// The variables of a base image with which the build gives `name` this value, or nothing if there are none.
std::optional<VariableLookup> base_that_gives(const Build& build, const Image& image, const std::string& name,
                                              const std::optional<std::string>& value);

/// Whether the history shows that the file is newer than the image, and now gives `name` this value.
bool has_been_edited_to(const Build& build, const Image& image, const std::string& name,
                        const std::optional<std::string>& value);

/// The base image, as far as the image's configuration and history show it.
BaseImage base_of(const Build& build, const Image& image);

/// The instruction that made a layer, or nothing if the base image or another file did.
std::optional<std::size_t> instruction_of_layer(const Build& build, const Image& image, int layer);

/// The instruction to point at for a finding.
const Instruction& instruction_for(const Build& build, const Image& image, const Finding& finding);

}  // namespace imgcheck
