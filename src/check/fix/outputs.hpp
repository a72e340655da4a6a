#pragma once

#include "fix/edits.hpp"
#include "source/patched_image.hpp"

// A fix in the forms other than a Dockerfile.
namespace imgcheck {

ImagePatch image_patch(const Changes& changes, const FileTree& tree);

/// `export` and `unset` commands, fit for `eval`.
std::string shell_script(const Changes& changes);

/// Writes scripts that make the changes when the environment is activated and undo them afterwards. Returns their
/// paths.
Strings write_conda_scripts(const Changes& changes, const std::string& prefix);

}  // namespace imgcheck
