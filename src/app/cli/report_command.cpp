#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "report/baseline.hpp"

namespace imgcheck {
namespace {

/// Where the scans were sharded, this command is the gate.
bool has_strict_policy(const Arguments& arguments) {
    const std::string path = config_path(arguments);
    if (path.empty()) return false;
    const Policy policy = Policy::parse(read_file(path), path);
    return requires_proof(arguments.text("fail-on", policy.fail_on), policy.strict);
}

int run_report(const Arguments& arguments) {
    check_report_options(arguments);
    std::vector<Report> reports;
    for (const std::string& path : arguments.all("files")) reports.push_back(read_report(path));
    Report merged = merge_reports(reports);
    if (arguments.has("baseline")) log_notes(apply_baseline(merged, read_report(arguments.text("baseline"))));
    const RenderOptions options = render_options(arguments, {}, has_strict_policy(arguments));
    write_reports(merged, arguments, options);
    for (const std::string& gap : merged.gaps) log_line("imgcheck: " + gap);
    return exit_status_of(merged, options.fail_on, options.is_strict);
}

}  // namespace

CommandSpec report_command() {
    const Options own{
        {"files", "FILE", "Reports of `scan --format json`", true, true},
        baseline_option(),
        fail_on_option(),
        strict_option(),
        {"--config", "FILE", "The policy, of which only `strict` applies (default: .imgcheck.toml, if there is one)"}};
    return {"report",
            "Merge saved JSON reports, and render them in any format",
            combined({own, report_options()}),
            {"imgcheck report shard-*.json --report html=fleet.html"},
            run_report};
}

}  // namespace imgcheck
