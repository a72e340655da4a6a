#pragma once

#include <map>

#include "python/source_lines.hpp"

namespace imgcheck {

using PathVariables = std::map<std::string_view, std::string>;

/// The path that an expression of literals, __file__, os.path and pathlib stands for, such as "@/../lib" with
/// `own_file` in front. Nothing for any other expression.
std::optional<std::string> path_value(Tokens tokens, const PathVariables& variables);

}  // namespace imgcheck
