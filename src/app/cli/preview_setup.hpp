#pragma once

// The options of every command that previews a build.

#include "cli/command.hpp"
#include "preview/preview.hpp"

namespace imgcheck {

Options preview_options();
/// Also takes the indexes that this process's variables name.
PreviewOptions preview_from(const Arguments& arguments, const std::string& context);
/// `named`, or else the context's own. Fails if there is none.
std::string dockerfile_in(const std::string& context, const std::string& named);

}  // namespace imgcheck
