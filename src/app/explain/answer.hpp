#pragma once

#include "explain/log.hpp"
#include "report/format.hpp"

// What `imgcheck explain` prints.
namespace imgcheck {

bool explains(const ReportedFinding& finding, const Sighting& sighting);

std::string page_text(const Page& page);
/// One line for each page, with its name and summary.
std::string page_list(const std::vector<const Page*>& pages);

/// The likeliest cause of each error, and the other possible ones.
std::string explain_errors(const std::vector<Sighting>& sightings);
/// For each error, the findings of this image that explain it, or else where the fault lies.
std::string explain_errors(const std::vector<Sighting>& sightings, const ImageReport& image,
                           const RenderOptions& options);

}  // namespace imgcheck
