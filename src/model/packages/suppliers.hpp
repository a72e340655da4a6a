#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// What to ask each package manager for. A name is empty if it is not known.
struct SystemPackages {
    std::string apt;
    /// A capability such as `libGL.so.1()(64bit)`, which a shell needs in quotes.
    std::string dnf;
    std::string conda;
};

/// The packages that hold the library of this name. All are empty for one that no distribution is known to have.
SystemPackages packages_with(std::string_view soname);
/// The libraries that Debian's package of this name is known to hold.
Strings libraries_in_package(std::string_view package);

/// The project on PyPI that holds a well-known top-level module, or nothing.
std::string project_with_module(std::string_view module);

}  // namespace imgcheck
