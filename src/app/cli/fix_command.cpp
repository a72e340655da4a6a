#include <utility>

#include "cli/fix_account.hpp"
#include "cli/output.hpp"
#include "cli/preview_setup.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "fix/outputs.hpp"
#include "scan/chosen_fix.hpp"
#include "scan/describe.hpp"
#include "source/image_writer.hpp"
#include "start/programs.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

int fix_text_only(const Arguments& arguments, const DockerfileChoice& choice) {
    if (choice.path.empty()) {
        fail("there is nothing to fix: name an image, a Dockerfile with -f, or use --shell in a container");
    }
    FixAccount account(arguments);
    const Build build = open_build(choice, nullptr);
    account.deliver(mend_dockerfile_text(build), build, choice.path);
    account.note(fmt::format("only the text was checked; the built image would show more: imgcheck fix IMAGE -f {}",
                             choice.path));
    account.print();
    return exit_status::clean;
}

/// The image as it is once the conda environment is active.
void activate_for_scan(const std::string& prefix, ScanOptions& options) {
    if (!path_exists(join_path(prefix, "conda-meta"))) {
        fail("{} is not a conda environment: it has no conda-meta", prefix);
    }
    const std::string script = fmt::format("{}; conda activate \"$1\"", conda_hook_command);
    options.entrypoint = Json(Strings{"/bin/sh", "-c", script, "sh", prefix}).compact();
}

DockerfileFix edit_dockerfile(const Arguments& arguments, const DockerfileChoice& choice, const Image& image,
                              const ChosenFix& repair, FixAccount& account) {
    const Build build = open_build(choice, &image);
    const Strings commands = arguments.has("unsafe") ? repair.unsimulated_commands() : Strings();
    DockerfileFix fix =
        fix_dockerfile(build, image, base_of(build, image), repair.changes, repair.plan.fixed, commands);
    account.deliver(fix, build, choice.path);
    if (!commands.empty() && !fix.is_refused) {
        account.note("the commands that were not simulated are in the Dockerfile too: build it, and scan again");
    }
    if (commands.empty() && !repair.unsimulated_commands().empty()) {
        account.note("--unsafe writes the commands that were not simulated into the Dockerfile");
    }
    return fix;
}

/// The image's errors that the preview does not have, and that the repair therefore says nothing of.
void add_errors_of_image(const Scan& scan, const Repair& repair, FixAccount& account) {
    for (const Finding& finding : scan.analysis.findings) {
        if (finding.severity != Severity::error || finding.ignored_because || find_same(repair.fixed, finding) ||
            find_same(repair.remaining, finding)) {
            continue;
        }
        ReportedFinding described = describe_finding(finding, scan.image);
        described.notes.emplace_back(
            "a preview of the Dockerfile does not show this: build the image again, or run `imgcheck fix` on it "
            "without --packages");
        account.add_remaining(std::move(described));
    }
}

int fix_packages(const Arguments& arguments, ScanSetup& setup) {
    for (const char* key : {"output", "shell", "conda", "unsafe"}) {
        if (arguments.has(key)) {
            fail("--packages edits the Dockerfile and its requirements, so it does not take --{}", key);
        }
    }
    std::string& path = setup.options.dockerfile.path;
    path = dockerfile_in(arguments.text("context", "."), path);
    const std::string source = setup.options.dockerfile.text = read_file(path);
    add_surroundings(arguments, setup.options);
    const DeployedContainers containers =
        arguments.has("deployment")
            ? containers_for(path, read_deployment(arguments.all("deployment"), arguments.list("profile")))
            : DeployedContainers();
    if (containers.size() > 1) {
        fail("a repair is proved for one container, and the deployment has {} of this image", containers.size());
    }
    const DeployedContainer* deployed = containers.empty() ? nullptr : &containers.front();
    std::optional<Scan> scan;
    if (arguments.has("image")) scan.emplace(setup.load(arguments.text("image")), setup.options, deployed);
    const auto log = [&](const std::string& text) {
        setup.progress.clear();
        log_line(text);
    };
    const std::string context = arguments.text("context", dir_name(join_path(".", path)));
    const Repair repair = repair_packages(
        {.scan = setup.options, .preview = preview_from(arguments, context), .log = log, .deployed = deployed});
    setup.progress.clear();
    FixAccount account(arguments);
    account.deliver(repair, path, source);
    if (scan) add_errors_of_image(*scan, repair, account);
    account.print();
    return account.leaves_errors() ? exit_status::findings : exit_status::clean;
}

int run_fix(const Arguments& arguments) {
    ScanSetup setup(arguments);
    if (arguments.has("packages")) return fix_packages(arguments, setup);
    for (const char* key :
         {"context", "base", "index-url", "secret", "deployment", "profile", "env-file", "mount", "hosts", "pool"}) {
        if (arguments.has(key)) fail("--{} needs --packages", key);
    }
    ScanOptions& options = setup.options;
    const bool is_local = arguments.has("shell") || arguments.has("conda");
    if (arguments.has("diff") && (is_local || arguments.has("output"))) {
        fail("--diff writes nothing, so it cannot be combined with --output, --shell or --conda");
    }
    if (!arguments.has("file") && !is_local && !arguments.has("output")) {
        options.dockerfile.path = default_dockerfile(".");
    }
    if (arguments.has("output") && !arguments.has("image")) fail("--output needs an image to start from");
    if (!arguments.has("image") && !is_local) return fix_text_only(arguments, options.dockerfile);
    if (arguments.has("diff") && options.dockerfile.path.empty()) fail("--diff needs a Dockerfile: name it with -f");
    const std::string prefix = arguments.has("conda") ? canonical_path(arguments.text("conda")) : "";
    if (!prefix.empty()) activate_for_scan(prefix, options);

    const Target target = parse_target(arguments.text("image"));
    const Target destination = arguments.has("output") ? parse_destination(arguments.text("output")) : Target();
    std::optional<ImageSource> source;
    if (arguments.has("output")) {
        check_destination(target, destination);
        options.source.keeps_blobs = true;
        source = open_source(target, options.source);
    }
    const Scan scan(source ? load_image(*source, options.source) : load_image(target, options.source), options);
    setup.progress.clear();
    ChosenFix repair(scan, is_local);
    FixAccount account(arguments);
    bool is_partial = false;
    if (!options.dockerfile.path.empty()) {
        const DockerfileFix fix = edit_dockerfile(arguments, options.dockerfile, scan.image, repair, account);
        is_partial = fix.is_partial;
        if (fix.is_refused && !is_local && !source) append(repair.plan.remaining, std::exchange(repair.plan.fixed, {}));
    } else if (!is_local && !source && !repair.changes.empty()) {
        is_partial = std::ranges::count(repair.plan.fixed, Severity::error, &Finding::severity) > 0;
        account.note(
            "nothing was written, since there is no Dockerfile here: add these lines yourself, or use -f or --output");
    }
    if (source) {
        write_image(*source, image_patch(repair.changes, scan.image.tree), destination, options.source.registry);
        account.written.push_back(destination.text);
    }
    if (arguments.has("shell")) write_output(shell_script(repair.changes));
    if (!prefix.empty() && !repair.changes.empty()) {
        append(account.written, write_conda_scripts(repair.changes, prefix));
    }
    account.describe(repair, scan.image);
    account.print();
    return repair.leaves_errors() || is_partial ? exit_status::findings : exit_status::clean;
}

}  // namespace

CommandSpec fix_command() {
    const Options own{
        {"image", "IMAGE", "The image; with none, only the Dockerfile's text is mended"},
        {"--packages", "", "Also adds, caps and replaces packages, proved by a preview; this uses their indexes"},
        {"--context", "DIR", "The build context for --packages (default: the Dockerfile's folder)"},
        {"--diff", "", "Prints a patch, and writes nothing"},
        {"--unsafe", "", "Also writes install commands, which cannot be simulated"},
        {"-o,--output", "DEST", "Writes a repaired image there; the source is never changed"},
        {"--shell", "", "Prints export lines for the environment that imgcheck runs in"},
        {"--conda", "PREFIX", "Writes activate.d and deactivate.d scripts into this environment"},
        {"--format", "text|json", "Of the account of what was done"},
        color_option()};
    return {
        "fix",
        "Repair variables, or with --packages the packages too, after simulating the change",
        combined({own, preview_options(), surroundings_options(), dockerfile_options(), host_options(),
                  policy_options(), source_options()}),
        {"imgcheck fix my-image:latest -f Dockerfile", "imgcheck fix --packages -f Dockerfile --gpu H100 --driver 535",
         "imgcheck fix my-image:latest --output docker-daemon:my-image:fixed", "eval \"$(imgcheck fix --shell)\""},
        run_fix};
}

}  // namespace imgcheck
