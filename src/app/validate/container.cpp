#include "validate/container.hpp"

#include "engine/cleanup.hpp"
#include "frameworks/descriptions.hpp"
#include "report/codec.hpp"
#include "source/image_writer.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "validate/gpu_request.hpp"

namespace imgcheck {
namespace {

constexpr const char* executable_inside = "/.imgcheck";
constexpr const char* config_inside = "/.imgcheck.toml";

Strings platform_flags(const ContainerOptions& options) {
    return options.source.platform.empty() ? Strings() : Strings{"--platform", options.source.platform};
}

Strings create_arguments(const Engine& engine, const std::string& name, const std::string& image,
                         const ContainerOptions& options, const Strings& gpu_flags) {
    const Json settings =
        Json::parse(engine.require({"inspect", "--type", "image", "--format", "{{json .Config}}", "--", image}),
                    "the image's settings");
    Strings command = options.through_entrypoint ? Strings() : settings["Entrypoint"].texts();
    append(command, settings["Cmd"].texts());

    Strings arguments{"create", "--name", name, "--network", "none", "--no-healthcheck"};
    append(arguments, platform_flags(options));
    append(arguments, gpu_flags);
    append(arguments, options.engine_arguments);
    append(arguments, options.through_entrypoint ? Strings{"--", image, executable_inside}
                                                 : Strings{"--entrypoint", executable_inside, "--", image});
    append(arguments, {"validate", "--format", "json"});
    const auto overrides = [](const std::string& argument) { return argument.starts_with("--entrypoint="); };
    if (std::ranges::none_of(options.arguments, overrides)) {
        append(arguments, {"--entrypoint", Json(command).compact()});
    }
    if (options.requires_gpu) arguments.emplace_back("--require-gpu");
    if (!options.config.empty() || !options.descriptions.empty()) append(arguments, {"--config", config_inside});
    append(arguments, options.arguments);
    return arguments;
}

Validation run_container(const Engine& engine, const std::string& image, const ContainerOptions& options,
                         const Strings& gpu_flags) {
    const std::string name = unique_name("imgcheck-validate-");
    const EngineCleanup removal(engine, container_removal(engine, name));
    engine.require(create_arguments(engine, name, image, options, gpu_flags));
    // Copies work with a remote engine, as mounts would not. These are fresh files, readable by any user.
    const TemporaryDirectory folder;
    const auto copy_in = [&](const std::string& path, std::string_view bytes) {
        write_program(folder.path() + path, bytes);
        engine.require({"cp", folder.path() + path, name + ":" + path});
    };
    copy_in(executable_inside, own_executable());
    if (!options.config.empty() || !options.descriptions.empty()) {
        copy_in(config_inside, options.config.empty() ? "" : read_file(options.config));
    }
    if (!options.descriptions.empty()) {
        const std::string own = join_path(folder.path(), description_folder);
        make_directories(own);
        for (const std::string& path : options.descriptions) {
            write_program(join_path(own, base_name(path)), read_file(path));
        }
        engine.require({"cp", own, fmt::format("{}:/{}", name, description_folder)});
    }

    const auto pass_on = [&](std::string_view line) {
        if (options.progress && line.starts_with(progress_mark)) {
            options.progress(std::string(line.substr(progress_mark.size())));
        }
    };
    const ProcessResult result =
        run_process({.arguments = {engine.name(), "start", "--attach", name}, .on_error_line = pass_on});
    // An entrypoint may print a banner first.
    if (std::optional<Validation> validation = find_validation(result.output)) return std::move(*validation);
    if (options.through_entrypoint && result.succeeded()) {
        fail("the image's entrypoint did not run its arguments; leave out --through-entrypoint");
    }
    fail("{} could not run imgcheck in the image: {}", engine.name(), result.failure());
}

/// An engine that has no GPU to give refuses to start the container. That is a result, not a failure of imgcheck.
Validation run_with_gpu(const Engine& engine, const std::string& image, const ContainerOptions& options) {
    const Strings flags = gpu_request(engine, options.engine_arguments, options.requires_gpu);
    try {
        return run_container(engine, image, options, flags);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& refusal) {
        if (flags.empty() || !options.requires_gpu) throw;
        Validation validation = run_container(engine, image, options, {});
        for (ReportedStage& stage : validation.stages) {
            if (stage.name != "driver" || stage.status != Status::failed) continue;
            stage.detail += fmt::format("; `{}` was refused: {}", join(flags, " "), refusal.what());
        }
        return validation;
    }
}

}  // namespace

Validation validate_in_container(const Target& target, const ContainerOptions& options) {
    if (target.is_directory_tree()) fail("{} cannot be started: run `imgcheck validate` inside it", target.text);
    const InterruptGuard guard;
    const std::string own = target.engine == "buildah" ? "podman" : target.engine;
    const Engine engine = Engine::choose(options.engine.empty() ? own : options.engine, {"docker", "podman"});
    std::string image = target.location;
    std::optional<EngineCleanup> removal;
    if (target.transport == Transport::registry) {
        Strings pull{"pull", "--quiet"};
        append(pull, platform_flags(options));
        append(pull, {"--", image});
        engine.require(pull);
    } else if (own != engine.name()) {
        image = unique_name("localhost/imgcheck-validate:");
        removal.emplace(engine, Strings{"rmi", image});
        SourceOptions reading = options.source;
        reading.keeps_blobs = true;
        ImageSource source = open_source(target, reading);
        write_image(source, {}, {Transport::engine, image, "", engine.name()}, {});
    }
    Validation validation = run_with_gpu(engine, image, options);
    validation.target = target.text;
    return validation;
}

}  // namespace imgcheck
