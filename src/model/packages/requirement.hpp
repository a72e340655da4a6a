#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// A Python package's name in lowercase, with one dash for each run of `-`, `_` and `.`.
std::string project_name(std::string_view written);

/// One requirement of PEP 508, or a URL or path as pip takes it.
struct Requirement {
    /// Fails if it is malformed.
    static Requirement parse(std::string_view text);

    /// Normalised. Empty for a bare URL or path.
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

using Requirements = std::vector<Requirement>;

/// Those that the `needs` lines of kept metadata state, less any that is malformed.
Requirements requirements_listed(std::string_view metadata);

/// The lines of a requirements.txt, joined where they are continued, without comments and blank lines.
Strings requirement_lines(std::string_view text);

}  // namespace imgcheck
