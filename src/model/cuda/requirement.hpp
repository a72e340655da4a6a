#pragma once

#include "cuda/host.hpp"

// NVIDIA_REQUIRE_*: alternatives separated by spaces, each a list of terms such as `cuda>=12.4` joined by commas.
namespace imgcheck {

/// The expressions that the runtime checks, by variable. None if NVIDIA_DISABLE_REQUIRE is on.
std::map<std::string, std::string> requirements_in(const Environment& environment);

/// Whether the image is a legacy one whose CUDA_VERSION is no version, which stops the container.
bool has_malformed_version(const Environment& environment);

/// The first term that is not well formed, or nothing.
std::string malformed_term(std::string_view expression);

/// Whether no alternative can hold on this driver and GPU. A term about something unknown may hold.
bool is_refused(std::string_view expression, const Version& driver, const Gpu& gpu);

}  // namespace imgcheck
