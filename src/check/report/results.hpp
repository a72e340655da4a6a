#pragma once

#include "report/report.hpp"

// What whole reports come to.
namespace imgcheck {

namespace exit_status {
constexpr int clean = 0;
constexpr int findings = 1;
constexpr int failure = 2;
}  // namespace exit_status

/// One report with all the images, in order of target. A later scan of a target, for the same platform and host,
/// replaces the earlier one. Shards that are missing become its `gaps`.
Report merge_reports(const std::vector<Report>& reports);

/// `fail_on` is "error", "warning" or "never". Empty means "error".
bool is_failing(const ReportedFinding& finding, std::string_view fail_on);
/// Whether an open question fails.
bool requires_proof(std::string_view fail_on, bool is_strict);
int exit_status_of(const ReportedFindings& findings, std::string_view fail_on);
int exit_status_of(const Report& report, std::string_view fail_on, bool is_strict);

}  // namespace imgcheck
