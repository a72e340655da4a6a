#include "engine/cleanup.hpp"

#include <random>

#include "support/error.hpp"

namespace imgcheck {

std::string unique_name(std::string_view prefix) {
    std::random_device random;
    return fmt::format("{}{:08x}{:08x}", prefix, random(), random());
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
