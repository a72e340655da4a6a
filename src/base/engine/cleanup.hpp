#pragma once

// Containers and images that exist only for one run.

#include "engine/engine.hpp"

namespace imgcheck {

/// A name that no other run uses.
std::string unique_name(std::string_view prefix);

/// The arguments that remove a container at once, with its volumes.
Strings container_removal(const Engine& engine, const std::string& name);

/// Runs an engine command when it goes out of scope, ignoring failure.
class EngineCleanup {
public:
    EngineCleanup(const Engine& engine, Strings arguments) : engine_(engine), arguments_(std::move(arguments)) {}
    EngineCleanup(const EngineCleanup&) = delete;
    EngineCleanup& operator=(const EngineCleanup&) = delete;
    ~EngineCleanup();

private:
    const Engine& engine_;
    Strings arguments_;
};

}  // namespace imgcheck
