#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "scan/describe.hpp"
#include "scan/difference.hpp"

namespace imgcheck {
namespace {

Json scanned_or_saved(const std::string& target, ScanSetup& setup) {
    if (!target.ends_with(".json")) return describe_scan(Scan(setup.load(target), setup.options), setup.options);
    const Json::Array images = read_report(target)["images"].items();
    if (images.size() != 1 || images.front()["error"].is_string()) {
        fail("{} must be the report of one readable image", target);
    }
    return images.front();
}

int run_diff(const Arguments& arguments) {
    ScanSetup setup(arguments);
    setup.cache.share_in_memory();
    const Json old_image = scanned_or_saved(arguments.text("old"), setup);
    const Json difference = compare_images(old_image, scanned_or_saved(arguments.text("new"), setup));
    const RenderOptions options = render_options(arguments, setup.options.policy.fail_on);
    const std::string format = arguments.text("format", "text");
    if (format == "text") write_output(render_difference(difference, options));
    if (format == "json") write_output(difference.pretty());
    if (format == "markdown") write_output(render_difference_markdown(difference));
    return exit_status_of(new_report({Json::Object{{"findings", difference["new_findings"]}}}), options.fail_on);
}

}  // namespace

CommandSpec diff_command() {
    const Options own{{"old", "IMAGE", "An image, or its JSON report", false, true},
                      {"new", "IMAGE", "The same; only its new findings can fail", false, true},
                      {"--format", "text|json|markdown", "Of standard output"},
                      color_option(),
                      fail_on_option()};
    return {"diff",
            "Show what a new base image or dependency changed",
            combined({own, host_options(), policy_options(), source_options()}),
            {"imgcheck diff my-image:v1 my-image:v2"},
            run_diff};
}

}  // namespace imgcheck
