#include "source/image.hpp"

#include <elf.h>

#include "layer/directory_reader.hpp"
#include "layer/squashfs_reader.hpp"
#include "source/apptainer_scripts.hpp"
#include "source/layer_loader.hpp"
#include "source/running_container.hpp"
#include "source/sif.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

std::string architecture_of_programs(const FileTree& tree) {
    for (const char* pattern : {"/bin/sh", "/usr/bin/*", "/lib*/ld-*", "/lib/*/ld-*"}) {
        for (const std::string& path : tree.glob(pattern)) {
            const ElfFacts* elf = tree.find(path).elf();
            if (elf && elf->is_64_bit) return elf->machine == EM_AARCH64 ? "arm64" : "amd64";
        }
    }
    return "amd64";
}

Image with_files(Image image, DirectoryFacts read) {
    image.tree.apply(read.facts);
    if (!read.unreadable.empty()) {
        const std::string places = listing(read.unreadable, 3);
        image.unknowns.push_back({.what = "what could not be read: " + places,
                                  .effect = Unknown::Effect::changes,
                                  .paths = std::move(read.unreadable),
                                  .unless = fmt::format("{}, which could not be read, changes that", places),
                                  .settled_by = "scan it as root"});
    }
    image.architecture = architecture_of_programs(image.tree);
    const bool is_in_apptainer =
        image.target.transport == Transport::in_place && image.environment.is_set("SINGULARITY_CONTAINER");
    if ((is_in_apptainer || image.target.transport == Transport::apptainer) &&
        image.tree.is_directory(apptainer_directory)) {
        configure_from_scripts(image, read.whole_files);
    }
    return image;
}

Image load_sif(const Target& target, const SourceOptions& options) {
    File file = File::open(target.location);
    const SifLayout layout = read_sif_layout(file);
    Image image =
        with_files({.target = target}, read_squashfs(std::move(file), layout.root, converted_scripts(), *options.keep));
    if (!layout.architecture.empty()) image.architecture = layout.architecture;
    // Apptainer ignores these, but they tell where the image expects its files.
    const Image converted = configured_image(target, layout.converted_settings);
    image.working_directory = converted.working_directory;
    image.user = converted.user;
    image.volumes = converted.volumes;
    if (layout.has_overlay) {
        image.read_only_mounts["/"] = false;
        image.unknowns.push_back({.what = "what the file's overlay partition holds",
                                  .effect = Unknown::Effect::changes,
                                  .paths = {"/"},
                                  .unless = "its overlay partition changes that",
                                  .settled_by = "run imgcheck inside it"});
    }
    return image;
}

Image load_directory_tree(const Target& target, const SourceOptions& options) {
    if (target.transport == Transport::container) {
        RunningContainer container = read_running_container(target, options);
        Image image = with_files(configured_image(target, container.settings), std::move(container.files));
        image.is_merged = true;
        return image;
    }
    if (target.transport == Transport::apptainer && !is_directory(target.location)) return load_sif(target, options);
    Image image{.target = target};
    if (image.is_running()) {
        image.environment = Environment::of_this_process();
        image.working_directory = canonical_path(".");
    }
    const WalkOptions walk{.wanted_paths = searched_paths(image.environment), .whole_files = converted_scripts()};
    return with_files(std::move(image), read_directory(target.location, walk, *options.keep));
}

}  // namespace

Image configured_image(const Target& target, const Json& settings) {
    Image image{.target = target,
                .has_config = true,
                .environment = Environment(settings["Env"].texts()),
                .entrypoint = settings["Entrypoint"].texts(),
                .command = settings["Cmd"].texts(),
                .shell = settings["Shell"].texts(),
                .triggers = settings["OnBuild"].texts(),
                .working_directory = settings["WorkingDir"].text().empty() ? "/" : settings["WorkingDir"].text(),
                .user = settings["User"].text(),
                .health_checks = HealthCheck::of_docker(settings["Healthcheck"]["Test"].texts())};
    for (const auto& [path, unused] : settings["Volumes"].members()) {
        image.volumes.push_back(path);
        image.read_only_mounts[fold_path(path)] = false;
    }
    return image;
}

std::vector<HealthCheck> HealthCheck::of_docker(const Strings& test) {
    if (test.size() < 2 || !test.front().starts_with("CMD")) return {};
    const Strings given(test.begin() + 1, test.end());
    return {{"the health check", test.front() == "CMD" ? given : Strings{"/bin/sh", "-c", join(given, " ")}}};
}

std::string Image::read_only_mount_of(const std::string& path) const {
    if (read_only_mounts.empty()) return {};
    const std::string settled = tree.settled_path(path);
    if (is_within(settled, "/dev") || is_within(settled, "/proc")) return {};
    std::string innermost;
    for (const auto& [mount, is_read_only] : read_only_mounts) {
        if (is_within(settled, tree.settled_path(mount))) innermost = is_read_only ? mount : "";
    }
    return innermost;
}

Image load_image(ImageSource& source, const SourceOptions& options) {
    Image image = configured_image(source.target, source.config["config"]);
    image.architecture = source.config["architecture"].text();
    image.listed_architectures = source.architectures;
    image.layers = source.layers;
    image.history = read_history(source.config);
    if (source.merged) {
        image.is_merged = true;
        for (HistoryStep& step : image.history) step.layer = -1;
        image.tree.apply(*source.merged);
        return image;
    }
    for (SharedFacts& layer : load_layers(source, options)) {
        image.tree.apply(*layer);
        layer.reset();
    }
    return image;
}

Image load_image(const Target& target, const SourceOptions& options) {
    try {
        if (target.is_directory_tree()) return load_directory_tree(target, options);
        ImageSource source = open_source(target, options);
        return load_image(source, options);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        fail("{}: {}", target.text, error.what());
    }
}

}  // namespace imgcheck
