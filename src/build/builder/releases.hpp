#pragma once

#include "builder/recipe.hpp"
#include "cuda/host.hpp"

namespace imgcheck {

/// One build of a framework that is known to work.
struct Release {
    std::string framework;
    std::string title;
    std::string version;
    Version cuda;
    /// "pip", "conda", "julia" or "nvcc".
    std::string installer;
    /// The device code of its core library, as `imgcheck why` prints it. Empty if it compiles at run time.
    std::string code;
    /// The packages to install.
    Strings packages;
    /// More packages, whose pins give way to the user's own requirements or Python.
    Strings companions;
    /// It has no path of its own to NVIDIA's wheels.
    bool needs_ldconfig = false;

    /// The lowest driver on which it runs on this GPU, or on any if the capability is 0. Nothing if it has no code for
    /// it.
    Version driver_for(int capability) const;
    std::string name() const;
};

/// Newest first within each framework and installer. All the Python ones are on PyPI or conda-forge.
const std::vector<Release>& known_releases();

struct Choice {
    Release release;
    Host host;
    /// Sentences that say why.
    Strings reasons;
    /// What a preview showed the wheels to need besides: Debian's packages, more wheels, and a C compiler.
    Strings system_packages;
    Strings added_wheels;
    bool compiles = false;
};

/// The name in the table for what a user wrote. Fails with the nearest one.
std::string framework_named(const std::string& name);

/// For a recipe with one framework, the newest known release that fits the recipe and its hosts. Fails with the nearest
/// one that works.
Choice choose_release(const Recipe& recipe);

}  // namespace imgcheck
