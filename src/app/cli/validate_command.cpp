#include <unistd.h>

#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "support/prose.hpp"
#include "validate/apptainer.hpp"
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

std::chrono::seconds seconds_in(const Arguments& arguments, const std::string& flag, const std::string& usual) {
    const std::uint64_t seconds = parse_number(arguments.text(flag, usual)).value_or(0);
    if (seconds == 0 || seconds > 86'400) fail("--{} takes a number of seconds, from 1 to 86400", flag);
    return std::chrono::seconds(seconds);
}

/// The one container of the manifest that is validated, if a manifest is given.
std::optional<DeployedContainer> deployed_container(const Arguments& arguments) {
    if (!arguments.has("deployment")) return std::nullopt;
    DeployedContainers all = read_deployment(arguments.all("deployment"), arguments.list("profile"));
    Strings names;
    for (const DeployedContainer& one : all) names.push_back(one.name);
    if (const std::string wanted = arguments.text("container"); !wanted.empty()) {
        std::erase_if(
            all, [&](const DeployedContainer& one) { return one.name != wanted && !one.name.ends_with(" " + wanted); });
    } else {
        all = containers_for(arguments.text("image"), all);
        const auto has_gpu = [](const DeployedContainer& one) { return one.gpu_request == GpuRequest::made; };
        if (std::ranges::any_of(all, has_gpu)) std::erase_if(all, std::not_fn(has_gpu));
    }
    if (all.size() != 1) fail("choose one of the manifest's containers with --container: {}", code_listing(names, 12));
    return all.front();
}

Validation validate_inside(const Arguments& arguments, ScanSetup& setup, ValidateOptions options,
                           const DeployedContainer* deployed) {
    Image image = setup.load("");
    // What is run here is started by the runtime that this container has, whichever one the policy names.
    Policy& policy = setup.options.policy;
    if (policy.settings_for(image.target.text).host.model().runs_as_caller != image.scripts.has_value()) {
        policy.add({.runtime = image.scripts ? "apptainer" : "docker"});
    }
    const Scan scan(std::move(image), setup.options, deployed);
    if (options.start) {
        if (!scan.image.has_config) {
            fail("--start needs the command, which a container does not show: give it with --entrypoint");
        }
        if (!scan.image.health_checks.empty()) options.start->health_check = scan.image.health_checks.back().command;
        if (arguments.has("health-check")) {
            options.start->health_check = command_in(arguments.text("health-check"), "--health-check");
        }
    }
    return describe_stages(scan.image.target.text, validate_here(scan, options));
}

Validation validate_image(const Arguments& arguments, ScanSetup& setup, const DeployedContainer* deployed) {
    ContainerOptions options{
        arguments.text("engine"),
        arguments.has("through-entrypoint"),
        arguments.has("require-gpu"),
        arguments.all("engine-arg"),
        forwarded(arguments, {"require", "ignore", "timeout", "entrypoint", "user", "start-time", "health-check"}),
        config_path(arguments),
        description_files(description_directory(arguments)),
        setup.options.source,
        progress_of(setup),
        deployed,
        arguments.has("read-only")};
    if (arguments.has("start")) options.arguments.emplace_back("--start");
    for (const Mount& mount : setup.options.mounts) {
        append(options.arguments, {"--mount", "type=volume,target=" + mount.target});
    }
    const Target target = parse_target(arguments.text("image"));
    if (target.transport == Transport::apptainer) return validate_in_apptainer(target, options, setup.options);
    for (const std::string& pair : setup.options.variables) append(options.engine_arguments, {"--env", pair});
    if (const auto& directory = setup.options.working_directory) {
        options.engine_arguments.push_back("--workdir=" + *directory);
    }
    if (setup.options.user) options.engine_arguments.push_back("--user=" + *setup.options.user);

    return validate_in_container(target, options);
}

int run_validate(const Arguments& arguments) {
    check_report_options(arguments);
    if (arguments.has("start") && arguments.has("through-entrypoint")) {
        fail("--start runs the entrypoint itself, so leave out --through-entrypoint");
    }
    ScanSetup setup(arguments);
    add_mounts(arguments, setup.options);
    // What is mounted here is in the files already.
    for (Mount& mount : setup.options.mounts) mount = {mount.target};
    ValidateOptions options{arguments.has("require-gpu"), seconds_in(arguments, "timeout", "300"), progress_of(setup)};
    const StartOptions start{seconds_in(arguments, "start-time", "30")};
    if (arguments.has("start")) options.start = start;
    const std::optional<DeployedContainer> container = deployed_container(arguments);
    const DeployedContainer* deployed = container ? &*container : nullptr;
    const Validation report = arguments.has("image") ? validate_image(arguments, setup, deployed)
                                                     : validate_inside(arguments, setup, options, deployed);
    setup.progress.clear();
    write_reports(report, arguments, render_options(arguments));
    return report.has_failed() ? exit_status::findings : exit_status::clean;
}

}  // namespace

CommandSpec validate_command() {
    const Options own{
        {"image", "IMAGE", "An image to start; with none, the container that imgcheck runs in"},
        {"--require-gpu", "", "Fails if there is no GPU, where those stages are otherwise skipped"},
        {"--start", "", "Also runs the real entrypoint and command, with no network, and judges how they end"},
        {"--start-time", "SECONDS", "How long the command must keep running to pass (default: 30)"},
        {"--health-check", "COMMAND", "Passes the start once it succeeds (default: the image's or the manifest's own)"},
        {"--deployment", "FILE", "A Kubernetes manifest or a compose file that says how the container starts", true},
        {"--container", "NAME", "Which of the manifest's containers, if several fit"},
        {"--profile", "NAME", "Considers only the compose services of this profile, and those that have none", true},
        {"--env-file", "FILE", "Variables, as for `docker run`", true},
        {"--mount", "PATH", "Where production mounts something; nothing is mounted here", true},
        {"--timeout", "SECONDS", "The time limit of each stage (default: 300)"},
        {"--engine", "docker|podman|apptainer|singularity", "What starts the image"},
        {"--engine-arg", "ARGUMENT", "Passed to the engine's create, as in --engine-arg=--shm-size=1g", true},
        {"--through-entrypoint", "", "Runs the image's entrypoint, with imgcheck as its arguments"}};
    return {"validate",
            "Load each program's libraries for real, and run a CUDA kernel if there is a GPU",
            combined({own, policy_options(), report_options(), source_options()}),
            {"imgcheck validate my-image:latest --require-gpu", "imgcheck validate my-image:latest --start",
             "imgcheck validate"},
            run_validate};
}

}  // namespace imgcheck
