#include "validate/apptainer.hpp"

#include "engine/process.hpp"
#include "frameworks/descriptions.hpp"
#include "report/codec.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

std::string apptainer_program(const std::string& chosen) {
    if (is_one_of(chosen, {"docker", "podman"})) fail("{} cannot start a SIF or a sandbox; Apptainer can", chosen);
    for (const std::string& name : chosen.empty() ? Strings{"apptainer", "singularity"} : Strings{chosen}) {
        if (!find_program(name).empty()) return name;
    }
    fail("{} is not on PATH; on a cluster, `module load` may put it there", chosen.empty() ? "apptainer" : chosen);
}

/// Puts this executable and the user's policy into the folder, and returns the command that validates with them.
Strings stage_own_files(const std::string& folder, const ContainerOptions& options) {
    Strings command{folder + "/imgcheck", "validate", "--format", "json"};
    write_program(command.front(), own_executable());
    if (!options.config.empty() || !options.descriptions.empty()) {
        append(command, {"--config", folder + "/.imgcheck.toml"});
        write_file(command.back(), options.config.empty() ? "" : read_file(options.config));
        make_directories(join_path(folder, description_folder));
    }
    for (const std::string& path : options.descriptions) {
        write_file(join_path(join_path(folder, description_folder), base_name(path)), read_file(path));
    }
    if (options.requires_gpu) command.emplace_back("--require-gpu");
    append(command, options.arguments);
    return command;
}

}  // namespace

Validation validate_in_apptainer(const Target& target, const ContainerOptions& options, const ScanOptions& overrides) {
    if (overrides.user || options.deployed) {
        fail("Apptainer runs {} as its caller and with no manifest, so leave out --user and --deployment", target.text);
    }
    const std::string program = apptainer_program(options.engine);
    const InterruptGuard guard;
    const TemporaryDirectory folder;
    Command command{
        .arguments = {program, options.through_entrypoint ? "run" : "exec", "--nv", "--bind", folder.path()},
        .environment = Environment::of_this_process()};
    if (overrides.working_directory) append(command.arguments, {"--pwd", *overrides.working_directory});
    if (overrides.is_writable) command.arguments.emplace_back("--writable-tmpfs");
    append(command.arguments, options.engine_arguments);
    command.arguments.push_back(canonical_path(target.location));
    append(command.arguments, stage_own_files(folder.path(), options));
    // Its `--env` would split a value at commas, and show it to every user of the node.
    for (const std::string& pair : overrides.variables) {
        command.environment->set(uppercase(program) + "ENV_" + std::string(before(pair, "=")),
                                 std::string(after(pair, "=")));
    }
    command.on_error_line = [&](std::string_view line) {
        if (options.progress && line.starts_with(progress_mark)) {
            options.progress(std::string(line.substr(progress_mark.size())));
        }
    };
    const ProcessResult result = run_process(command);
    std::optional<Validation> validation = find_validation(result.output);
    if (!validation) fail("{} could not run imgcheck in {}: {}", program, target.text, result.failure());
    validation->target = target.text;
    return std::move(*validation);
}

}  // namespace imgcheck
