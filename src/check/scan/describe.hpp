#pragma once

// The steps from an analysis to a report, which no longer refers to the image.

#include "scan/scan.hpp"

namespace imgcheck {

/// Applies the policy to the findings, simulates a fix for each, and describes what the image holds.
ImageReport report_on(const Scan& scan, const ScanOptions& options);
/// Adds to the help of an error that `fix --packages` may cure it, if that is so.
void point_to_package_repair(const Finding& finding, ReportedFinding& described);
ReportedFinding describe_finding(const Finding& finding, const Image& image);
SourceLocation describe_location(const Build& build, const std::string& path, const Instruction& instruction);

}  // namespace imgcheck
