#pragma once

#include <string>

namespace imgcheck {

/// A file that a person or their shell saved, without any byte order mark. Fails if it is not in UTF-8.
std::string read_text_file(const std::string& path);
/// The same for a file that may also be in UTF-16 with a byte order mark, as pip's and uv's requirements may.
std::string read_unicode_file(const std::string& path);

}  // namespace imgcheck
