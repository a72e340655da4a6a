#pragma once

#include "layer/keep_rules.hpp"

namespace imgcheck {

/// What is kept of package databases. Only a wheel's RECORD lists more than libraries and programs.
TextKinds package_text_kinds();

/// Databases of every kind are reduced to lines of these forms, each after the `package` line of its owner.
namespace package_lines {
constexpr std::string_view package = "package ";    // NAME VERSION [BUILD]
constexpr std::string_view requirement = "needs ";  // in the form of PEP 508
constexpr std::string_view file = "file ";          // SIZE PATH, where the size is 0 if it is not recorded
constexpr std::string_view other_file = "also ";    // PATH, of a file that is neither a library nor a program
}  // namespace package_lines

}  // namespace imgcheck
