#pragma once

#include "fix/edits.hpp"
#include "source/patched_image.hpp"

// A fix in the forms other than a Dockerfile.
namespace imgcheck {

ImagePatch image_patch(const NetChanges& changes, const FileTree& tree);

/// `export` and `unset` commands, fit for `eval`.
std::string shell_script(const NetChanges& changes);

/// Writes scripts that make the changes when the environment is activated and undo them afterwards. Returns their
/// paths.
Strings write_conda_scripts(const NetChanges& changes, const std::string& prefix);

}  // namespace imgcheck
