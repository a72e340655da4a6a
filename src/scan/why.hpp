#pragma once

#include "scan/scan.hpp"

namespace imgcheck {

/// For the path of an ELF file, or a program on PATH: its load tree. For a soname: every copy, and who gets which.
Json explain_loading(const Scan& scan, const std::string& name);

}  // namespace imgcheck
