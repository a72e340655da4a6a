#include "cli/output.hpp"
#include "cli/preview_setup.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "report/difference.hpp"
#include "scan/describe.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

ImageReport previewed(const std::string& context, const Arguments& arguments, ScanSetup& setup) {
    ScanOptions scan = setup.options;
    scan.dockerfile.path = dockerfile_in(context, arguments.text("file"));
    if (arguments.has("file") && context != ".") scan.dockerfile.path = join_path(context, arguments.text("file"));
    ImageReport report = preview_image(scan, preview_from(arguments, context));
    setup.progress.clear();
    return report;
}

ImageReport report_of_side(const std::string& target, const Arguments& arguments, ScanSetup& setup) {
    if (target.starts_with("preview:")) return previewed(std::string(after(target, ":")), arguments, setup);
    ScanOptions scan = setup.options;
    scan.dockerfile = {};
    if (!target.ends_with(".json")) return report_on(Scan(setup.load(target), scan), scan);
    const std::vector<ImageReport> images = read_report(target).images;
    if (images.size() != 1 || images.front().error) {
        fail("{} must be the report of one readable image", target);
    }
    return images.front();
}

int run_diff(const Arguments& arguments) {
    ScanSetup setup(arguments);
    setup.cache.share_in_memory();
    const ImageReport old_image = report_of_side(arguments.text("old"), arguments, setup);
    const ImageDifference difference =
        compare_images(old_image, report_of_side(arguments.text("new"), arguments, setup));
    const RenderOptions options = render_options(arguments, setup.options.policy.fail_on);
    const std::string format = arguments.text("format", "text");
    if (format == "text") write_output(render_difference(difference, options));
    if (format == "json") write_output(encode_report(difference));
    if (format == "markdown") write_output(render_difference_markdown(difference));
    return exit_status_of(difference.new_findings, options.fail_on);
}

}  // namespace

CommandSpec diff_command() {
    const Options own{
        {"old", "IMAGE", "An image, its JSON report, or preview:CONTEXT, where -f is relative to the context", false,
         true},
        {"new", "IMAGE", "The same; only its new findings can fail", false, true},
        {"--format", "text|json|markdown", "Of standard output"},
        color_option(),
        fail_on_option()};
    return {
        "diff",
        "Show what a new base image or dependency changed",
        combined({own, preview_options(), dockerfile_options(), host_options(), policy_options(), source_options()}),
        {"imgcheck diff my-image:v1 my-image:v2", "imgcheck diff preview:../main preview:. --format markdown"},
        run_diff};
}

}  // namespace imgcheck
