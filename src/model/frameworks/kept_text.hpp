#pragma once

#include "frameworks/description.hpp"

namespace imgcheck {

/// All that the steps up to these frameworks read of an image's text files and strings.
KeepRules keep_rules_for(const std::vector<Description>& descriptions, const Strings& variables);
/// The same for the built-in descriptions.
const KeepRules& standard_keep_rules();

}  // namespace imgcheck
