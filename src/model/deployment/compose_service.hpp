#pragma once

#include "deployment/deployment.hpp"

namespace imgcheck {

/// What the text of one compose file is read with.
struct ComposeContext {
    /// Where its relative paths start.
    std::string directory;
    /// For `${NAME}`.
    Environment values;

    std::string text(const Yaml& value) const;
};

/// Applies one definition of a service, on top of any earlier ones.
void apply_service(const Yaml& service, const ComposeContext& context, DeployedContainer& container);

}  // namespace imgcheck
