#pragma once

#include "support/text.hpp"

// POSIX paths as text. Nothing here touches a filesystem.
namespace imgcheck {

std::string base_name(std::string_view path);
std::string dir_name(std::string_view path);
/// `path` seen from `directory`: an absolute path stays as it is.
std::string join_path(std::string_view directory, std::string_view path);
/// An absolute path with `.` and `..` folded as text, which is wrong across symbolic links. `..` stops at the root.
std::string fold_path(std::string_view path);
/// Whether `path` is `directory` or lies beneath it.
bool is_within(std::string_view path, std::string_view directory);

}  // namespace imgcheck
