#pragma once

#include "launchers/launcher_syntax.hpp"
#include "source/image.hpp"

// Apptainer runs a container as whoever calls it. These stand for that user, of whom nothing more is known.
namespace imgcheck {

namespace caller {
constexpr const char* name = "$USER";
/// One that owns no file of an image.
constexpr std::uint32_t id = 59'871;
constexpr const char* home = "/home/$USER";
constexpr const char* directory = "/home/$USER/job";
}  // namespace caller

/// As Apptainer completes an image's PATH.
std::string with_standard_directories(const std::string& search_path);

/// Follows the image's pending scripts, and makes what they leave its variables. The entry that they add for the
/// driver is left to the runtime. `variables` and `launchers` are as for `find_starts`.
void follow_environment_scripts(Image& image, std::string_view driver_directory, const Strings& variables,
                                const Launchers& launchers);

}  // namespace imgcheck
