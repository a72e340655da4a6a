#pragma once

#include "packages/requirement.hpp"
#include "support/version.hpp"

namespace imgcheck {

/// The CPython on Linux that wheels are chosen for.
struct WheelPlatform {
    /// With its third number, where that is known.
    Version python;
    bool is_free_threaded = false;
    /// As `uname -m` prints it.
    std::string machine = "x86_64";
    /// Unknown on musl.
    Version glibc;

    /// "3.11.9". Without a third number, a late release is assumed.
    std::string full_python() const;
    /// "CPython 3.11 on x86_64 with glibc 2.36".
    std::string text() const;
    /// Lower is better, in pip's order. Nothing if the wheel of this file name does not install here.
    std::optional<int> rank_of(std::string_view wheel) const;
    /// Evaluates a marker of PEP 508. An empty one holds. Fails on bad syntax.
    bool holds(std::string_view marker, const Strings& extras = {}) const;
};

}  // namespace imgcheck
