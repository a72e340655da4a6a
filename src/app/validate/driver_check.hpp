#pragma once

#include "validate/blame.hpp"
#include "validate/probe.hpp"

namespace imgcheck {

/// The `driver` stage, which decides what the later ones can do.
struct DriverCheck {
    Outcome outcome;
    /// A driver loaded, and it is not the stub.
    bool is_real = false;
    Version release;
    /// The usable ones, by index.
    std::vector<Gpu> gpus;
};

DriverCheck check_driver(const Container& container, const Probe& probe, const Blame& blame, bool requires_gpu);

}  // namespace imgcheck
