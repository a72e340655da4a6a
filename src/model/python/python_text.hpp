#pragma once

#include "layer/keep_rules.hpp"

namespace imgcheck {

constexpr std::uint64_t largest_python_source = 8 << 20;

/// In a .pth file, stands for code that changes sys.path.
constexpr std::string_view unfollowed_path_line = "import ?";

/// What is kept of Python's sources and of the files that set up `sys.path`.
/// Calls of `watched_functions` are kept too, besides those that load libraries through ctypes or start a program.
TextKinds python_text_kinds(const Strings& watched_functions);

}  // namespace imgcheck
