#pragma once

#include "builder/recipe.hpp"
#include "preview/preview.hpp"

namespace imgcheck {

struct PlanOptions {
    ScanOptions scan;
    PreviewOptions preview;
    /// The table of known releases is all that may be used.
    bool is_offline = false;
    /// Where the table has an answer, it stands without a preview.
    bool trusts_table = false;
    std::function<void(const std::string&)> log;
};

/// The Dockerfile for a recipe. One framework with no requirements comes from the table of known releases. Anything
/// else is previewed, given what its wheels turn out to need, and refused if errors remain.
std::string plan_dockerfile(Recipe recipe, PlanOptions options);

}  // namespace imgcheck
