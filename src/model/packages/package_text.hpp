#pragma once

#include "layer/keep_rules.hpp"

namespace imgcheck {

/// What is kept of package databases. Only libraries and programs are listed among the files.
TextKinds package_text_kinds();

/// Databases of every kind are reduced to lines of these forms, each after the `package` line of its owner.
namespace package_lines {
constexpr std::string_view package = "package ";    // NAME VERSION [BUILD]
constexpr std::string_view requirement = "needs ";  // as the package manager writes it
constexpr std::string_view file = "file ";          // SIZE PATH, where the size is 0 if it is not recorded
}  // namespace package_lines

}  // namespace imgcheck
