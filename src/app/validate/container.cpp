#include "validate/container.hpp"

#include "engine/cleanup.hpp"
#include "frameworks/descriptions.hpp"
#include "report/codec.hpp"
#include "shell/marks.hpp"
#include "source/image_writer.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "validate/gpu_request.hpp"

namespace imgcheck {
namespace {

/// Where imgcheck's own files go. An engine cannot copy to a read-only root, so they then get a volume.
std::string folder_inside(const ContainerOptions& options) {
    return options.is_read_only || (options.deployed && options.deployed->is_read_only) ? "/.imgcheck-files" : "";
}

Strings platform_flags(const ContainerOptions& options) {
    return options.source.platform.empty() ? Strings() : Strings{"--platform", options.source.platform};
}

/// The flags by which an engine starts an image as its manifest does. Nothing of the host's is mounted.
Strings deployed_flags(const DeployedContainer& deployed, const Image& image, const Image& unchanged,
                       const Engine& engine) {
    Strings flags;
    for (const auto& [name, value] : image.environment.variables()) {
        const bool is_same = unchanged.environment.is_set(name) && unchanged.environment.get(name) == value;
        if (!is_same && name != "NVIDIA_VISIBLE_DEVICES") append(flags, {"--env", name + "=" + value});
    }
    if (image.user != unchanged.user) flags.push_back("--user=" + image.user);
    if (image.working_directory != unchanged.working_directory) flags.push_back("--workdir=" + image.working_directory);
    for (const std::string& group : image.added_groups) {
        if (is_known(group)) flags.push_back("--group-add=" + group);
    }
    // runc gives a tmpfs the mode of the folder that it hides, so the user must own it.
    const std::optional<std::uint64_t> user = parse_number(before(image.user, ":"));
    for (const auto& [target, mount] : deployed.mounts) {
        // A folder takes the place of what may be written to. One that holds files must not hide the image's.
        const bool holds_files = !mount.is_empty && (!mount.source.empty() || has(base_name(target).substr(1), "."));
        if (mount.is_read_only || holds_files || target.find_first_of(":,") != std::string::npos) continue;
        flags.push_back(engine.name() == "podman"
                            ? fmt::format("--mount=type=tmpfs,destination={},U=true,notmpcopyup", target)
                            : fmt::format("--tmpfs={}:exec,mode=1777,uid={}", target, user.value_or(0)));
    }
    return flags;
}

/// The arguments of the `validate` inside.
Strings inner_arguments(const Image& image, const ContainerOptions& options) {
    Strings arguments{"validate", "--format", "json"};
    const auto is_given = [&](std::string_view flag) {
        return std::ranges::any_of(options.arguments, [&](const std::string& word) { return word.starts_with(flag); });
    };
    Strings command = options.through_entrypoint ? Strings() : image.entrypoint;
    append(command, image.command);
    if (!is_given("--entrypoint=")) append(arguments, {"--entrypoint", Json(command).compact()});
    if (!is_given("--health-check=") && !image.health_checks.empty()) {
        append(arguments, {"--health-check", Json(image.health_checks.back().command).compact()});
    }
    for (const std::string& volume : image.volumes) append(arguments, {"--mount", volume});
    for (const auto& [target, mount] : options.deployed ? options.deployed->mounts : std::map<std::string, Mount>()) {
        if (!mount.is_empty) append(arguments, {"--mount", "type=volume,target=" + target});
    }
    if (options.requires_gpu) arguments.emplace_back("--require-gpu");
    if (!options.config.empty() || !options.descriptions.empty()) {
        append(arguments, {"--config", folder_inside(options) + "/.imgcheck.toml"});
    }
    append(arguments, options.arguments);
    return arguments;
}

Strings create_arguments(const Engine& engine, const std::string& name, const std::string& image,
                         const ContainerOptions& options, const Strings& gpu_flags) {
    const Json list = Json::parse(engine.require({"inspect", "--type", "image", "--", image}), "the image's settings");
    const Json described = list.items().empty() ? Json() : list.items().front();
    Json settings = described["Config"];
    // Podman keeps it apart.
    if (settings["Healthcheck"].is_null()) settings.at("Healthcheck") = described["Healthcheck"];
    const Image unchanged = configured_image({}, settings);
    Image started = unchanged;

    Strings arguments{"create", "--name", name, "--network", "none", "--no-healthcheck"};
    if (options.deployed) {
        options.deployed->apply_to(started);
        append(arguments, deployed_flags(*options.deployed, started, unchanged, engine));
    }
    const std::string folder = folder_inside(options);
    if (!folder.empty()) append(arguments, {"--read-only", "--volume", folder});
    if (!folder.empty() && engine.name() == "podman") arguments.emplace_back("--read-only-tmpfs=false");
    append(arguments, platform_flags(options));
    append(arguments, gpu_flags);
    append(arguments, options.engine_arguments);
    const std::string executable = folder + "/.imgcheck";
    append(arguments, options.through_entrypoint ? Strings{"--", image, executable}
                                                 : Strings{"--entrypoint", executable, "--", image});
    append(arguments, inner_arguments(started, options));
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
        engine.require({"cp", folder.path() + path, name + ":" + folder_inside(options) + path});
    };
    copy_in("/.imgcheck", own_executable());
    if (!options.config.empty() || !options.descriptions.empty()) {
        copy_in("/.imgcheck.toml", options.config.empty() ? "" : read_file(options.config));
    }
    if (!options.descriptions.empty()) {
        const std::string own = join_path(folder.path(), description_folder);
        make_directories(own);
        for (const std::string& path : options.descriptions) {
            write_program(join_path(own, base_name(path)), read_file(path));
        }
        engine.require({"cp", own, fmt::format("{}:{}/{}", name, folder_inside(options), description_folder)});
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
        if (flags.empty()) throw;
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
