#pragma once

#include "report/report.hpp"
#include "support/json.hpp"

// Each format renders the result of `scan` or `validate`. All text in it may come from an image, and is untrusted.
namespace imgcheck {

struct RenderOptions {
    bool color = false;
    /// Findings at or above this fail: "error", "warning" or "never".
    std::string fail_on = "error";
    /// Open questions fail too.
    bool is_strict = false;
    /// The text leaves nothing out.
    bool is_verbose = false;
};

// One file each.
#define IMGCHECK_FORMATS(X) X(text) X(json) X(sarif) X(junit) X(gitlab) X(github) X(markdown) X(html) X(affinity)

#define IMGCHECK_DECLARE_FORMAT(name) std::string render_##name(const AnyReport& report, const RenderOptions& options);
IMGCHECK_FORMATS(IMGCHECK_DECLARE_FORMAT)

using Renderer = std::string (*)(const AnyReport& report, const RenderOptions& options);

Strings format_names();
/// Fails with the nearest name.
Renderer find_format(std::string_view name);

/// Text for the results of `why` and of `diff`.
std::string render_why(const Json& answer, const RenderOptions& options);
std::string render_difference(const ImageDifference& difference, const RenderOptions& options);
std::string render_difference_markdown(const ImageDifference& difference);

}  // namespace imgcheck
