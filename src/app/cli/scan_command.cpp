#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "report/baseline.hpp"
#include "scan/manifest_lines.hpp"
#include "scan/shard.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

Strings listed_targets(const std::string& path) {
    const std::string text = read_text_file(path == "-" ? "/dev/stdin" : path);
    Strings targets;
    for (const std::string& line : words(text, "\r\n")) {
        const std::string_view target = trim(before(line, " #"));
        if (!target.empty() && !target.starts_with('#')) targets.emplace_back(target);
    }
    if (targets.empty()) fail("{} lists no image", path);
    return targets;
}

void check_standard_input(const Arguments& arguments) {
    std::ptrdiff_t readers = 0;
    for (const char* key : {"image", "targets", "deployment", "hosts"}) {
        readers += std::ranges::count(arguments.all(key), "-");
    }
    if (readers > 1) fail("only one file can be `-`, which is standard input");
}

Strings images_named_in(const DeployedContainers& deployment) {
    Strings targets;
    for (const DeployedContainer& container : deployment) {
        if (!container.image.empty()) targets.push_back(target_of(container));
    }
    const Place& first = deployment.front().place;
    if (targets.empty()) {
        fail("{}: line {}: no container names its image, so give one as a target", first.file, first.line);
    }
    return targets;
}

int run_scan(const Arguments& arguments) {
    check_report_options(arguments);
    check_standard_input(arguments);
    Strings given = arguments.all("image");
    if (contains(given, "")) fail("an image's name is empty");
    if (arguments.has("targets")) append(given, listed_targets(arguments.text("targets")));
    DeployedContainers deployment;
    if (arguments.has("deployment")) {
        deployment = read_deployment(arguments.all("deployment"), arguments.list("profile"));
    }
    const bool scans_named_images = given.empty() && !deployment.empty();
    if (scans_named_images) given = images_named_in(deployment);
    Strings targets;
    for (const std::string& target : given.empty() ? Strings{""} : given) add_unique(targets, target);
    std::optional<Shard> shard;
    if (arguments.has("shard")) shard = parse_shard(arguments.text("shard"), targets);
    if (shard) targets = part_of(targets, *shard);
    std::optional<Report> baseline;
    if (arguments.has("baseline")) baseline = read_report(arguments.text("baseline"));

    ScanSetup setup(arguments);
    setup.options.is_batch = arguments.has("targets") || arguments.has("shard");
    setup.options.deployment = std::move(deployment);
    setup.options.scans_named_images = scans_named_images;
    add_surroundings(arguments, setup.options);
    if (targets.size() > 1) setup.cache.share_in_memory();
    Report report = scan_targets(targets, setup.options);
    setup.progress.clear();
    if (shard) report.shards = {*shard};
    if (baseline) log_notes(apply_baseline(report, *baseline));
    const RenderOptions options = render_options(arguments, setup.options.policy.fail_on, setup.options.policy.strict);
    write_reports(report, arguments, options);
    for (const ImageReport& image : report.images) {
        if (image.error) log_line("imgcheck: " + *image.error);
    }
    return exit_status_of(report, options.fail_on, options.is_strict);
}

}  // namespace

CommandSpec scan_command() {
    const Options own{
        {"image", "IMAGE", "The images; with none, the filesystem and environment that imgcheck runs in", true},
        {"--targets", "FILE", "More images, one on each line"},
        {"--shard", "I/N", "Scans only the Ith of N parts of the list, counting from 1"},
        baseline_option(),
        fail_on_option(),
        strict_option()};
    return {"scan",
            "Find what will fail to load, without a GPU and without running the image",
            combined({own, surroundings_options(), host_options(), policy_options(), report_options(),
                      dockerfile_options(), source_options()}),
            {"imgcheck scan my-image:latest",
             "imgcheck scan docker://localhost:5000/train:v3 --gpu H100 --driver 535.104.05",
             "imgcheck scan image.tar -f Dockerfile --report sarif=imgcheck.sarif",
             "imgcheck scan --deployment deploy.yaml --hosts gpus.csv", "docker save my-image | imgcheck scan -"},
            run_scan};
}

}  // namespace imgcheck
