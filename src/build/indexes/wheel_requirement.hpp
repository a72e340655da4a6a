#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// One requirement of PEP 508, or a URL or path as pip takes it.
struct WheelRequirement {
    /// Fails if it is malformed.
    static WheelRequirement parse(std::string_view text);

    /// Empty for a bare URL or path.
    std::string name;
    Strings extras;
    std::string specifier;
    std::string marker;
    /// A URL or a path.
    std::string location;
    /// Each as "sha256:…".
    Strings hashes;
    /// The only index that may supply it, if there is one.
    std::string index;

    /// Without its marker and location.
    std::string text() const;
};

using WheelRequirements = std::vector<WheelRequirement>;

/// The lines of a requirements.txt, joined where they are continued, without comments and blank lines.
Strings requirement_lines(std::string_view text);

}  // namespace imgcheck
