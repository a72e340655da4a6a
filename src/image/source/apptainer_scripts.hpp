#pragma once

#include "source/image.hpp"

// An image of Apptainer's has no configuration. The scripts in /.singularity.d set its variables and run its command.
namespace imgcheck {

constexpr const char* apptainer_directory = "/.singularity.d";

/// The scripts in which a conversion from an OCI image puts ENV, ENTRYPOINT and CMD.
const Strings& converted_scripts();

/// Gives the image its command, and lists the scripts that set its variables. What a conversion wrote is turned back
/// into settings, so that the image is judged as its original is. `texts` has the `converted_scripts`, whole.
void configure_from_scripts(Image& image, const std::map<std::string, std::string>& texts);

}  // namespace imgcheck
