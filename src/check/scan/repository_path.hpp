#pragma once

#include <string>

namespace imgcheck {

/// A file's path from the root of its source repository, which is how code hosts find it. With no repository it is the
/// path from the working directory. A file outside both keeps the path that it was given.
std::string repository_path(const std::string& path);

}  // namespace imgcheck
