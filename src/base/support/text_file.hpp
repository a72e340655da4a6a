#pragma once

#include <string>

namespace imgcheck {

/// A file that a person or their shell saved, without any byte order mark. Fails if it is not in UTF-8.
std::string read_text_file(const std::string& path);

}  // namespace imgcheck
