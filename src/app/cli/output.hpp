#pragma once

// Where results and logs go, and in which form.

#include "cli/command.hpp"
#include "report/codec.hpp"
#include "report/format.hpp"
#include "report/results.hpp"

namespace imgcheck {

RenderOptions render_options(const Arguments& arguments, const std::string& configured_fail_on = {},
                             bool is_configured_strict = false);

/// Fails on a bad --format or --report, which is best known before the work is done.
void check_report_options(const Arguments& arguments);
/// Writes --format to standard output, and each --report to its file.
void write_reports(const AnyReport& report, const Arguments& arguments, const RenderOptions& options);
/// A line on standard error.
void log_line(std::string_view text);
void log_notes(const Strings& notes);

}  // namespace imgcheck
