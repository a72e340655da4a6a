#pragma once

#include "support/error.hpp"

namespace imgcheck {

class Interrupted : public Error {
public:
    Interrupted() : Error("interrupted") {}
};

/// While one exists, Ctrl-C and SIGTERM do not kill the process. `throw_if_interrupted` throws instead, so that
/// destructors can remove containers and temporary images.
class InterruptGuard {
public:
    InterruptGuard();
    InterruptGuard(const InterruptGuard&) = delete;
    InterruptGuard& operator=(const InterruptGuard&) = delete;
    ~InterruptGuard();
};

/// Throws once for each signal, which leaves the clean-up free to run more commands.
void throw_if_interrupted();

}  // namespace imgcheck
