#pragma once

// A scan as JSON. Every report format is rendered from this, so a saved report can be rendered again later.

#include "scan/scan.hpp"

namespace imgcheck {

/// One element of a report's "images", with a simulated fix for each finding that has one.
Json describe_scan(const Scan& scan, const ScanOptions& options);
Json describe_finding(const Finding& finding, const Image& image);

/// The driver and the GPUs that an image needs, or null if nothing in it uses a GPU.
Json describe_needs(const Scan& scan);

}  // namespace imgcheck
