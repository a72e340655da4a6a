#pragma once

#include "support/json.hpp"

namespace imgcheck {

/// What an image is built for, in OCI's words whatever words it was written in.
struct Platform {
    std::string system;
    std::string architecture;
    /// Empty if it was not stated.
    std::string variant;

    /// "[os/]architecture[/variant]", or empty for this machine's.
    static Platform parse(const std::string& text);
    /// From an index entry's `platform`, or from a configuration.
    static Platform of(const Json& described);

    bool is_known() const { return !architecture.empty(); }
    std::string text() const;
    /// How far an image for this platform is from what is `wanted`: 0 for the same, and nothing if it will not do. An
    /// older variant will do. A newer one will only if no variant was asked for, and after every older one.
    std::optional<int> distance_to(const Platform& wanted) const;
};

/// Whether programs for "os/architecture" run on this machine.
bool is_native_platform(const std::string& platform);

}  // namespace imgcheck
