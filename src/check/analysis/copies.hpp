#pragma once

#include "analysis/container.hpp"

namespace imgcheck {

/// The files that could serve `program` under this name, best first, one path each. A file counts by its soname even if
/// no link has the name. Stubs, other machines' files and builds for another CUDA major do not.
Strings fitting_copies(const Container& container, const Program& program, const std::string& name);

/// Whether a copy is private to some other package or Python environment, and so says nothing of the image's intent.
bool is_foreign_copy(const Program& program, const std::string& path);

/// One path for each other soname of the same library: libcudart.so.12 for libcudart.so.11.0.
Strings other_majors(const Container& container, const std::string& name);

}  // namespace imgcheck
