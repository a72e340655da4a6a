#include "engine/cleanup.hpp"

#include <random>

#include "support/error.hpp"

namespace imgcheck {

std::string unique_name(std::string_view prefix) {
    std::random_device random;
    return fmt::format("{}{:08x}{:08x}", prefix, random(), random());
}

Strings container_removal(const Engine& engine, const std::string& name) {
    return engine.name() == "podman" ? Strings{"rm", "-f", "-v", "-t", "0", name} : Strings{"rm", "-f", "-v", name};
}

EngineCleanup::~EngineCleanup() {
    // A second Ctrl-C must not stop the clean-up half-way.
    for (int tries = 0; tries < 3; ++tries) {
        try {
            engine_.run(arguments_);
            return;
        } catch (const std::exception&) {
            continue;
        }
    }
}

}  // namespace imgcheck
