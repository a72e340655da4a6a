#pragma once

#include "layer/keep_rules.hpp"

namespace imgcheck {

/// What is kept for a preview of what apt, pip and conda would add to an image: their sources, and wheels' commands.
TextKinds installer_text_kinds();

/// The lines `deb URL SUITE COMPONENT...` that a file of apt's sources amounts to, in either of its formats.
Strings apt_sources_in(std::string_view text);
/// The same as lines, as they are kept.
std::string reduce_apt_sources(std::string_view text);

/// Stands in kept text for a URL that may hold a token.
constexpr std::string_view withheld_url = "withheld:";

}  // namespace imgcheck
