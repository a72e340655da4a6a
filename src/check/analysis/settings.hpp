#pragma once

#include "cuda/host.hpp"
#include "deployment/circumstances.hpp"
#include "frameworks/programs.hpp"

namespace imgcheck {

enum class Severity : std::uint8_t { note, warning, error };

/// What a policy says of the findings about some libraries or packages.
struct Overrides {
    /// Patterns. An empty one takes in all.
    std::string library;
    std::string package;
    std::map<std::string, Severity> severities;
    /// From rule to reason.
    std::map<std::string, std::string> ignores;
};

/// What the user says about an image's purpose.
struct Settings {
    Host host;
    Strings required_features;
    std::vector<DeclaredWorkload> workloads;
    const Descriptions* descriptions = &Descriptions::built_in();
    /// A later one wins.
    std::vector<Overrides> overrides;
    /// If there are any, the image is judged on each, and not on `host`.
    std::vector<NamedHost> pools;
    Circumstances circumstances;
};

}  // namespace imgcheck
