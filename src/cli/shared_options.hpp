#pragma once

#include "cli/command.hpp"
#include "cli/progress_bar.hpp"
#include "report/format.hpp"
#include "scan/results.hpp"
#include "scan/scan.hpp"
#include "support/lists.hpp"

// The groups of options that several commands take, and what they become.
namespace imgcheck {

Options host_options();
Options policy_options();
Options source_options();
Options cache_options();
Options dockerfile_options();
Options report_options();
Option color_option();
Option fail_on_option();
Options combined(std::initializer_list<Options> groups);

/// The options of a scan, with the cache and progress bar that they refer to.
class ScanSetup {
public:
    explicit ScanSetup(const Arguments& arguments);

    /// Reads the image, and leaves the terminal clean.
    Image load(const std::string& target);

    LayerCache cache;
    ProgressBar progress;
    ScanOptions options;
};

LayerCache cache_from(const Arguments& arguments);
/// Reads "500M", "2G" or a number of bytes.
std::uint64_t parse_size(const std::string& text);
Variables build_arguments(const Arguments& arguments);
/// These flags again, for an imgcheck that runs in a container.
Strings forwarded(const Arguments& arguments, const Strings& flags);
/// The configuration file in use, or nothing.
std::string config_path(const Arguments& arguments);
RenderOptions render_options(const Arguments& arguments, const std::string& configured_fail_on = {});

/// Fails on a bad --format or --report, which is best known before the work is done.
void check_report_options(const Arguments& arguments);
/// Writes --format to standard output, and each --report to its file.
void write_reports(const Json& report, const Arguments& arguments, const RenderOptions& options);
/// A line on standard error.
void log_line(std::string_view text);

}  // namespace imgcheck
