#include "cli/output.hpp"
#include "cli/preview_setup.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "preview/text_faults.hpp"
#include "report/baseline.hpp"
#include "scan/manifest_lines.hpp"

namespace imgcheck {
namespace {

std::vector<ImageReport> text_reports(const Arguments& arguments, const ScanOptions& scan) {
    for (const char* key : {"deployment", "hosts", "pool"}) {
        if (arguments.has(key)) fail("--text-only takes --gpu and --driver, and not --{}", key);
    }
    return {preview_text(build_to_preview(scan), scan)};
}

std::vector<ImageReport> image_reports(const Arguments& arguments, ScanOptions scan, const std::string& context) {
    add_surroundings(arguments, scan);
    DeployedContainers containers;
    if (arguments.has("deployment")) {
        containers = containers_for(scan.dockerfile.path,
                                    read_deployment(arguments.all("deployment"), arguments.list("profile")));
    }
    Image built = preview_build(scan, preview_from(arguments, context)).image;
    if (containers.empty()) return {report_on_assembled(std::move(built), scan)};
    std::vector<ImageReport> reports;
    for (const DeployedContainer& container : containers) {
        reports.push_back(report_on_assembled(built, scan, &container));
    }
    return reports;
}

int run_preview(const Arguments& arguments) {
    check_report_options(arguments);
    std::optional<Report> baseline;
    if (arguments.has("baseline")) baseline = read_report(arguments.text("baseline"));
    ScanSetup setup(arguments);
    const std::string context = arguments.text("context", ".");
    ScanOptions& scan = setup.options;
    scan.dockerfile.path = dockerfile_in(context, scan.dockerfile.path);
    Report report{arguments.has("text-only") ? text_reports(arguments, scan) : image_reports(arguments, scan, context)};
    setup.progress.clear();
    if (baseline) log_notes(apply_baseline(report, *baseline));
    const RenderOptions options = render_options(arguments, setup.options.policy.fail_on, setup.options.policy.strict);
    write_reports(report, arguments, options);
    return exit_status_of(report, options.fail_on, options.is_strict);
}

}  // namespace

CommandSpec preview_command() {
    const Options own{{"context", "DIR", "The build context (default: this directory)"},
                      {"--text-only", "", "Checks only the Dockerfile's text, with no base image and no network"},
                      baseline_option(),
                      fail_on_option(),
                      strict_option()};
    return {"preview",
            "Give the verdict before the build, from the Dockerfile and the lock file",
            combined({own, preview_options(), surroundings_options(), dockerfile_options(), host_options(),
                      policy_options(), report_options(), source_options()}),
            {"imgcheck preview --gpu H100 --driver 535", "imgcheck preview --text-only -f Dockerfile"},
            run_preview};
}

}  // namespace imgcheck
