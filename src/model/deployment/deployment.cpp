#include "deployment/deployment.hpp"

#include <set>

#include "deployment/compose.hpp"
#include "deployment/kubernetes.hpp"
#include "shell/marks.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

std::string shown_name(const std::string& path) { return path == "-" ? "stdin" : path; }

/// "vllm/vllm-openai" for docker://docker.io/vllm/vllm-openai:v1.
std::string repository_in(std::string_view image) {
    for (const std::string_view start :
         {"docker://", "docker-daemon:", "containers-storage:", "docker.io/", "library/"}) {
        if (image.starts_with(start)) image.remove_prefix(start.size());
    }
    image = before(image, "@");
    const std::size_t tag = image.rfind(':');
    return std::string(tag == std::string_view::npos || has(image.substr(tag), "/") ? image : image.substr(0, tag));
}

std::set<std::string> images_with_gpus(const DeployedContainers& containers) {
    std::set<std::string> images;
    for (const DeployedContainer& container : containers) {
        if (container.gpu_request == GpuRequest::made) images.insert(container.image);
    }
    return images;
}

void apply_variable(const std::string& name, const DeployedVariable& variable, Environment& environment,
                    Circumstances& circumstances) {
    if (variable.is_final) circumstances.final_variables.push_back(name);
    environment.unset(name);
    if (!variable.value) return;
    if (is_known(*variable.value)) return environment.set(name, *variable.value);
    circumstances.unknown_variables[name] = {*variable.value, variable.source};
}

}  // namespace

Circumstances DeployedContainer::apply_to(Image& loaded) const {
    Circumstances circumstances{.has_all_mounts = skipped.empty(),
                                .unread_variables = unread_variables,
                                .refuses_root = refuses_root,
                                .architectures = architectures,
                                .gpu_request = gpu_request,
                                .is_start_given = true,
                                .skipped = skipped};
    if (entrypoint) {
        loaded.entrypoint = *entrypoint;
        // Docker keeps the image's CMD beside an entrypoint that is empty.
        if (!entrypoint->empty()) loaded.command.clear();
        loaded.has_config = true;
    }
    if (circumstances.has_all_mounts) loaded.volumes.clear();
    if (arguments && !arguments->empty()) loaded.command = *arguments;
    if (health_checks) loaded.health_checks = *health_checks;
    if (is_read_only) loaded.read_only_mounts["/"] = true;
    loaded.added_groups = added_groups;
    loaded.image_groups = image_groups;
    if (!user.empty()) loaded.user = user;
    if (!group.empty()) loaded.user = fmt::format("{}:{}", loaded.user.empty() ? "0" : before(loaded.user, ":"), group);
    if (!is_known(loaded.user)) {
        loaded.user.clear();
        circumstances.skipped.emplace_back("what its user may read: the manifest leaves the user to a variable");
    }
    if (!is_known(working_directory)) {
        circumstances.skipped.emplace_back("its working directory: the manifest leaves that to a variable");
    } else if (!working_directory.empty()) {
        loaded.working_directory = fold_path(working_directory);
    }
    // The device plugin and `--gpus` name the devices, whatever the image says.
    if (gpu_request == GpuRequest::made && loaded.environment.is_set("NVIDIA_VISIBLE_DEVICES")) {
        loaded.environment.set("NVIDIA_VISIBLE_DEVICES", "all");
    }
    for (const auto& [variable_name, variable] : variables) {
        apply_variable(variable_name, variable, loaded.environment, circumstances);
    }
    return circumstances;
}

std::vector<Yaml> read_yaml_file(const std::string& path) {
    return Yaml::parse(read_text_file(path == "-" ? "/dev/stdin" : path), shown_name(path));
}

DeployedContainers read_deployment(const Strings& paths, const Strings& profiles) {
    std::vector<Yaml> objects;
    std::vector<Yaml> projects;
    for (const std::string& path : paths) {
        const std::vector<Yaml> documents = read_yaml_file(path);
        if (documents.empty()) fail("{}: line 1: it is empty", shown_name(path));
        for (const Yaml& document : documents) {
            if (is_kubernetes_object(document)) {
                objects.push_back(document);
            } else if (is_compose_project(document)) {
                projects.push_back(document);
            } else {
                document.refuse(
                    "this is neither a Kubernetes object, with `apiVersion` and `kind`, nor a compose "
                    "file, with `services`");
            }
        }
    }
    DeployedContainers containers = kubernetes_containers(objects);
    append(containers, compose_containers(projects, profiles));
    if (containers.empty()) (objects.empty() ? projects : objects).front().refuse("no container is described here");
    const std::set<std::string> with_gpus = images_with_gpus(containers);
    for (DeployedContainer& container : containers) {
        if (container.gpu_request == GpuRequest::absent && with_gpus.contains(container.image)) {
            container.gpu_request = GpuRequest::declined;
        }
    }
    return containers;
}

DeployedContainers containers_for(const std::string& target, const DeployedContainers& all) {
    std::set<std::string> images;
    std::set<std::string> every_image;
    for (const DeployedContainer& container : all) {
        every_image.insert(container.image);
        if (repository_in(container.image) == repository_in(target)) images.insert(container.image);
    }
    if (images.empty()) images = images_with_gpus(all);
    if (images.empty() && every_image.size() == 1) images = every_image;
    if (images.empty()) {
        fail(
            "{}: no container asks for a GPU, so it is unclear which of the {} the target stands for; give no target "
            "to scan them all",
            all.front().place.file, counted(every_image.size(), "image"));
    }
    DeployedContainers chosen = all;
    std::erase_if(chosen, [&](const DeployedContainer& container) { return !images.contains(container.image); });
    return chosen;
}

}  // namespace imgcheck
