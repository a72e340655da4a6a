#pragma once

#include "scan/scan.hpp"

namespace imgcheck {

/// For the path of an ELF file, or a program on PATH: its load tree. For a soname: every copy, and who gets which.
/// For a Python module: the imports that lead to it from the command.
Json explain_loading(const Scan& scan, const std::string& name);

}  // namespace imgcheck
