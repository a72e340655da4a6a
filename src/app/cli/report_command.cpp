#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "report/baseline.hpp"

namespace imgcheck {
namespace {

int run_report(const Arguments& arguments) {
    check_report_options(arguments);
    std::vector<Report> reports;
    for (const std::string& path : arguments.all("files")) reports.push_back(read_report(path));
    Report merged = merge_reports(reports);
    if (arguments.has("baseline")) log_notes(apply_baseline(merged, read_report(arguments.text("baseline"))));
    const RenderOptions options = render_options(arguments);
    write_reports(merged, arguments, options);
    for (const std::string& gap : merged.gaps) log_line("imgcheck: " + gap);
    return exit_status_of(merged, options.fail_on);
}

}  // namespace

CommandSpec report_command() {
    const Options own{
        {"files", "FILE", "Reports of `scan --format json`", true, true}, baseline_option(), fail_on_option()};
    return {"report",
            "Merge saved JSON reports, and render them in any format",
            combined({own, report_options()}),
            {"imgcheck report shard-*.json --report html=fleet.html"},
            run_report};
}

}  // namespace imgcheck
