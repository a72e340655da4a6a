#pragma once

#include "support/version.hpp"

namespace imgcheck {

/// A version of a Python package, as PEP 440 orders it.
struct PythonVersion {
    static std::optional<PythonVersion> parse(std::string_view text);

    std::uint64_t epoch = 0;
    std::vector<std::uint64_t> release;
    /// The phase (0 for a, 1 for b, 2 for rc) and its number.
    std::optional<std::pair<int, std::uint64_t>> pre;
    std::optional<std::uint64_t> post;
    std::optional<std::uint64_t> dev;
    std::string local;

    bool is_prerelease() const { return pre || dev; }
    std::weak_ordering operator<=>(const PythonVersion& other) const;
    bool operator==(const PythonVersion& other) const { return std::is_eq(*this <=> other); }
};

/// For clauses separated by commas, such as `>=2.5,!=2.6.*`. Prereleases count like any other version.
bool specifier_accepts(std::string_view specifier, std::string_view version);
/// Whether some clause allows one version only.
bool is_exact_specifier(std::string_view specifier);
bool names_prerelease(std::string_view specifier);

}  // namespace imgcheck
