#include <unistd.h>

#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "support/prose.hpp"
#include "validate/container.hpp"
#include "validate/validator.hpp"

namespace imgcheck {
namespace {

/// A CI log gets a line for each step, since the whole can take minutes.
StageProgress progress_of(ScanSetup& setup) {
    return [&setup](const std::string& subject) {
        if (isatty(STDERR_FILENO) != 0) return setup.progress.show("checking " + subject);
        std::ignore = std::fputs(fmt::format("{}{}\n", progress_mark, printable(subject)).c_str(), stderr);
    };
}

Validation validate_image(const Arguments& arguments, ScanSetup& setup) {
    ContainerOptions options{arguments.text("engine"),
                             arguments.has("through-entrypoint"),
                             arguments.has("require-gpu"),
                             arguments.all("engine-arg"),
                             forwarded(arguments, {"require", "ignore", "timeout", "entrypoint", "user"}),
                             config_path(arguments),
                             description_files(description_directory(arguments)),
                             setup.options.source,
                             progress_of(setup)};
    for (const std::string& pair : setup.options.variables) append(options.engine_arguments, {"--env", pair});
    if (setup.options.user) options.engine_arguments.push_back("--user=" + *setup.options.user);

    return validate_in_container(parse_target(arguments.text("image")), options);
}

int run_validate(const Arguments& arguments) {
    check_report_options(arguments);
    const std::uint64_t seconds = parse_number(arguments.text("timeout", "300")).value_or(0);
    if (seconds == 0 || seconds > 86'400) fail("--timeout takes a number of seconds, from 1 to 86400");
    ScanSetup setup(arguments);
    Validation report;
    if (arguments.has("image")) {
        report = validate_image(arguments, setup);
    } else {
        const Scan scan(setup.load(""), setup.options);
        report = describe_stages(
            scan.image.target.text,
            validate_here(scan, {arguments.has("require-gpu"), std::chrono::seconds(seconds), progress_of(setup)}));
    }
    setup.progress.clear();
    write_reports(report, arguments, render_options(arguments));
    return report.has_failed() ? exit_status::findings : exit_status::clean;
}

}  // namespace

CommandSpec validate_command() {
    const Options own{
        {"image", "IMAGE", "An image to start; with none, the container that imgcheck runs in"},
        {"--require-gpu", "", "Fails if there is no GPU, where those stages are otherwise skipped"},
        {"--timeout", "SECONDS", "The time limit of each stage (default: 300)"},
        {"--engine", "docker|podman", "What starts the image"},
        {"--engine-arg", "ARGUMENT", "Passed to the engine's create, as in --engine-arg=--shm-size=1g", true},
        {"--through-entrypoint", "", "Runs the image's entrypoint, with imgcheck as its arguments"}};
    return {"validate",
            "Load each program's libraries for real, and run a CUDA kernel if there is a GPU",
            combined({own, policy_options(), report_options(), source_options()}),
            {"imgcheck validate my-image:latest --require-gpu", "imgcheck validate"},
            run_validate};
}

}  // namespace imgcheck
