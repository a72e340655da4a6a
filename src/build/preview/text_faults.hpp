#pragma once

#include "scan/scan.hpp"

namespace imgcheck {

/// A violation that the text of a Dockerfile shows, and the position of the instruction that does.
struct TextFault {
    std::size_t position;
    Violation violation;
};

/// Reads no image and no other file.
std::vector<TextFault> find_text_faults(const Build& build, const ScanOptions& options, const std::string& target);

/// Grades them, applies the policy, and adds them to the report.
void report_text_faults(std::vector<TextFault> faults, const Build& build, const ScanOptions& options,
                        ImageReport& report);

/// The report of `preview --text-only`.
ImageReport preview_text(const Build& build, const ScanOptions& options);

}  // namespace imgcheck
