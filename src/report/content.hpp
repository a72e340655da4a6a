#pragma once

#include "report/format.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

// What the formats say alike, before any escaping.
namespace imgcheck {

using Table = std::vector<Strings>;

/// The report's images. A result of `validate` becomes one image whose failed stages are its findings, and an image
/// that could not be read gets that as a finding.
Json::Array images_of(const Json& report);

std::size_t count_findings(const Json& image, std::string_view severity);
bool is_failing(const Json& finding, const RenderOptions& options);
/// "1 error (1 fixable with `imgcheck fix`), 2 checks skipped".
std::string summary_of(const Json& image);
/// The chain, notes, help and command as plain lines.
Strings details_of(const Json& finding);
/// "load: PyTorch 2.5.1".
std::string stage_title(const Json& stage);
/// The file and line for formats that must have one.
std::pair<std::string, std::int64_t> place_of(const Json& finding);
/// Tells one finding from all others, also across images.
std::string fingerprint_of(const Json& image, const Json& finding);

/// Each starts with its heading row, and is empty if there is nothing to show.
Table inventory_table(const Json& image);
Table stage_table(const Json& image);
Table summary_table(const Json::Array& images);
/// Sentences on the driver and the GPUs that the image needs, and on each target GPU.
Strings needs_of(const Json& image);

/// Escapes markup, and whatever else XML and HTML cannot hold.
std::string escape_markup(std::string_view text);

}  // namespace imgcheck
