#pragma once

#include "report/format.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

// What the formats say alike, before any escaping.
namespace imgcheck {

using Table = std::vector<Strings>;

/// One image as the formats show it.
struct ShownImage : ImageReport {
    /// Set for a result of `validate`.
    std::optional<Validation> validation;
    /// The open questions, as warnings whose help says what settles them. A new error leaves them moot, and this empty.
    ReportedFindings questions;
};

using ShownImages = std::vector<ShownImage>;

/// The report's images. A result of `validate` becomes one image whose failed stages are its findings, and an image
/// that could not be read gets that as a finding, as does a gap among the shards. Here a fingerprint tells a finding
/// from all others, also across images, and stays the same under a new tag.
ShownImages images_of(const AnyReport& report);

/// "failed: 1 error (1 fixable with `imgcheck fix`), 2 checks skipped".
std::string summary_of(const ShownImage& image);
/// "failed: 1 image failed, 2 unproven, 5 passed".
std::string summary_of(const ShownImages& images);
Verdict worst_verdict(const ShownImages& images);
/// The findings and then the open questions, for formats that are one list of remarks.
ReportedFindings remarks_on(const ShownImage& image, const RenderOptions& options);
/// The reason and what settles it, on one line.
std::string question_account(const ReportedFinding& question);
/// The chain, notes, help and command as plain lines.
Strings details_of(const ReportedFinding& finding);
/// "load PyTorch 2.5.1".
std::string stage_title(const ReportedStage& stage);
/// What was seen and, for a failure that is tolerated, why it is.
std::string stage_account(const ReportedStage& stage);
/// For formats that must have a location.
SourceLocation place_of(const ReportedFinding& finding);

/// Each starts with its heading row, and is empty if there is nothing to show.
Table inventory_table(const ImageReport& image);
Table stage_table(const Validation& validation);
Table summary_table(const ShownImages& images);
/// Sentences on the driver and the GPUs that the image needs, and on each target GPU.
Strings needs_of(const ImageReport& image);

/// Escapes markup, and whatever else XML and HTML cannot hold.
std::string escape_markup(std::string_view text);

}  // namespace imgcheck
