#pragma once

#include "python/source_lines.hpp"

namespace imgcheck {

/// The words of an `Op::listed`, for a module that has a `__getattr__` or reaches itself through sys.modules. Nothing
/// if it may answer for a name that is spelled nowhere.
std::optional<std::string> lazy_listing(std::string_view source, const MarkedNames& marked);

}  // namespace imgcheck
