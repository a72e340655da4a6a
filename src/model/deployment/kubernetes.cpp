// A pod is recognised by its list of `containers`, wherever that stands, so a custom resource needs no code of its own.
#include "deployment/kubernetes.hpp"

#include "deployment/kubernetes_variables.hpp"
#include "deployment/pool.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

GpuRequest gpu_request_of(const Yaml& pod, const Yaml& spec, const DeployedContainer& container) {
    GpuRequest request = GpuRequest::absent;
    for (const char* bound : {"limits", "requests"}) {
        for (const auto& [resource, amount] : spec["resources"][bound].members()) {
            // GPUs are also shared out under names such as nvidia.com/mig-1g.5gb and aliyun.com/gpu-mem.
            if (!matches_any({"nvidia.com/*", "*/*gpu*"}, resource) ||
                matches_any({"amd.com/*", "*intel.com/*"}, resource)) {
                continue;
            }
            if (amount.text() != "0") return GpuRequest::made;
            request = GpuRequest::declined;
        }
    }
    const auto devices = container.variables.find("NVIDIA_VISIBLE_DEVICES");
    if (devices != container.variables.end()) {
        return is_one_of(devices->second.value.value_or(""), {"", "void", "none"}) ? GpuRequest::declined
                                                                                   : GpuRequest::made;
    }
    const bool has_claim = !spec["resources"]["claims"].items().empty();
    const bool has_runtime = request == GpuRequest::absent && pod["runtimeClassName"].text().starts_with("nvidia");
    return has_claim || has_runtime ? GpuRequest::made : request;
}

void read_user(const Yaml& pod, const Yaml& spec, DeployedContainer& container) {
    for (const Yaml* context : {&pod["securityContext"], &spec["securityContext"]}) {
        if (const Yaml& value = (*context)["runAsNonRoot"]; !value.is_null()) {
            container.refuses_root = is_true(value.text());
            if (!container.user_place) container.user_place = value.place();
        }
        for (const auto& [key, field] : {std::pair{"runAsGroup", &container.group}, {"runAsUser", &container.user}}) {
            const Yaml& value = (*context)[key];
            if (value.is_null()) continue;
            if (!parse_number(value.text())) value.refuse(fmt::format("`{}` must be a number", key));
            *field = value.text();
            container.user_place = value.place();
        }
    }
    const bool is_strict = pod["securityContext"]["supplementalGroupsPolicy"].text() == "Strict";
    container.image_groups = is_strict ? ImageGroups::never : ImageGroups::always;
    container.added_groups = pod["securityContext"]["supplementalGroups"].texts();
    if (const Yaml& group = pod["securityContext"]["fsGroup"]; !group.is_null()) {
        container.added_groups.push_back(group.text());
    }
}

void read_command(const Yaml& spec, DeployedContainer& container) {
    for (const auto& [key, field] : {std::pair{"args", &container.arguments}, {"command", &container.entrypoint}}) {
        if (spec[key].items().empty()) continue;
        Strings& list = field->emplace();
        for (const Yaml& word : spec[key].items()) list.push_back(expand_references(word, container));
        container.command_place = spec[key].place();
    }
}

/// Kubernetes ignores the image's own HEALTHCHECK.
std::vector<HealthCheck> probes_of(const Yaml& spec) {
    std::vector<HealthCheck> probes;
    for (const std::string kind : {"startup", "liveness", "readiness"}) {
        Strings command = spec[kind + "Probe"]["exec"]["command"].texts();
        if (!command.empty()) probes.push_back({fmt::format("the {} probe", kind), std::move(command), true});
    }
    return probes;
}

bool is_mounted_read_only(const Yaml& pod, const Yaml& mount) {
    return is_true(mount["readOnly"].text()) || std::ranges::any_of(pod["volumes"].items(), [&](const Yaml& volume) {
               const auto has_source = [&](const char* kind) { return volume[kind].is_map(); };
               return volume.is_map() && volume["name"].text() == mount["name"].text() &&
                      std::ranges::any_of(std::array{"configMap", "secret", "projected", "downwardAPI"}, has_source);
           });
}

/// KubeRay runs a pod's first container with bash: its own command and arguments as a script, and then Ray.
void start_as_kuberay(DeployedContainer& container) {
    Strings own = container.entrypoint.value_or(Strings());
    append(own, container.arguments.value_or(Strings()));
    const std::string script = join(own, " ");
    if (has(script, "ray start")) return;
    container.entrypoint = {"/bin/bash", "-c", script.empty() ? "ray start" : script + " && ray start"};
    container.arguments.reset();
}

class PodFinder {
public:
    PodFinder(const std::vector<Yaml>& objects, const Yaml& object, DeployedContainers& found)
        : objects_(objects), object_(object), found_(found) {}

    /// `part` names the place within the object, such as a group of workers.
    void search(const Yaml& value, const std::string& part, bool is_ray) {
        if (value.is_list()) {
            for (const Yaml& item : value.items()) search(item, name_of(item, part), is_ray);
        }
        if (!value.is_map()) return;
        if (is_pod(value)) return add_pod(value, part, is_ray);
        for (const auto& [key, member] : value.members()) {
            if (is_one_of(key, {"metadata", "status", "openAPIV3Schema"})) continue;
            // Argo's templates have a single container each.
            if (is_one_of(key, {"container", "script"}) && member.is_map() && member["image"].is_text()) {
                add_container(value, member, part);
                continue;
            }
            const bool is_plain =
                matches_any({"spec", "template", "jobTemplate", "podTemplate", "*Specs", "*Spec"}, key);
            const bool is_head = key == "headGroupSpec";
            const std::string& inner = is_plain ? part : key;
            search(member, is_head ? "head" : inner, is_ray || is_head || key == "workerGroupSpecs");
        }
    }

private:
    static std::string name_of(const Yaml& item, const std::string& fallback) {
        for (const char* key : {"groupName", "name"}) {
            if (item.is_map() && item[key].is_text()) return item[key].text();
        }
        return fallback;
    }

    /// In one of Kubernetes' own kinds, `containers` of another shape is a mistake. In a custom one it may mean
    /// anything.
    bool is_pod(const Yaml& value) const {
        const Yaml& containers = value["containers"];
        if (containers.is_null()) return false;
        const auto has_image = [](const Yaml& one) { return one.is_map() && one["image"].is_text(); };
        return is_built_in() || (containers.is_list() && std::ranges::any_of(containers.items(), has_image));
    }

    bool is_built_in() const { return !has(before(object_["apiVersion"].text(), "/"), "."); }

    /// Whether it is an emptyDir that no other container can fill.
    bool stays_empty(const Yaml& pod, const std::string& volume) const {
        const auto is_it = [&](const Yaml& one) { return one.is_map() && one["name"].text() == volume; };
        std::ptrdiff_t users = 0;
        for (const char* key : {"initContainers", "containers"}) {
            for (const Yaml& spec : pod[key].items()) users += std::ranges::any_of(spec["volumeMounts"].items(), is_it);
        }
        return is_built_in() && users == 1 && std::ranges::any_of(pod["volumes"].items(), [&](const Yaml& one) {
                   return is_it(one) && one["emptyDir"].is_map();
               });
    }

    void add_pod(const Yaml& pod, const std::string& part, bool is_ray) {
        for (const Yaml& spec : pod["initContainers"].items()) {
            DeployedContainer& container = add_container(pod, spec, part);
            if (container.gpu_request == GpuRequest::absent) container.gpu_request = GpuRequest::declined;
        }
        for (const Yaml& spec : pod["containers"].items()) {
            DeployedContainer& container = add_container(pod, spec, part);
            const bool keeps_command =
                object_["metadata"]["annotations"]["ray.io/overwrite-container-cmd"].text() == "true";
            if (is_ray && !keeps_command && &spec == pod["containers"].items().data()) start_as_kuberay(container);
        }
    }

    DeployedContainer& add_container(const Yaml& pod, const Yaml& spec, const std::string& part) {
        const Yaml& metadata = object_["metadata"];
        const std::string& kind = object_["kind"].text();
        const std::string& name = metadata[metadata["name"].is_null() ? "generateName" : "name"].text();
        DeployedContainer container{
            .name = fmt::format("{}/{}: {}", kind, name, trim(part + " " + spec["name"].text())),
            .image = spec["image"].text(),
            .working_directory = spec["workingDir"].text(),
            .selector = NodeSelector::of_pod(pod),
            .place = spec["image"].is_null() ? spec.place() : spec["image"].place()};
        read_kubernetes_variables(spec, objects_, metadata["namespace"].text(), container);
        read_command(spec, container);
        read_user(pod, spec, container);
        container.is_read_only = is_true(spec["securityContext"]["readOnlyRootFilesystem"].text());
        container.health_checks = probes_of(spec);
        container.architectures = architectures_named_by(container.selector);
        container.gpu_request = gpu_request_of(pod, spec, container);
        for (const Yaml& mount : spec["volumeMounts"].items()) {
            if (mount["mountPath"].text().empty()) mount.refuse("a mount needs a `mountPath`");
            const std::string target = fold_path(mount["mountPath"].text());
            container.mounts[target] = {target, "", stays_empty(pod, mount["name"].text()), mount["mountPath"].place()};
            container.mounts[target].is_read_only = is_mounted_read_only(pod, mount);
        }
        if (!is_built_in()) {
            container.skipped.push_back(fmt::format("what the operator of a {} adds to its pods", kind));
        }
        return found_.emplace_back(std::move(container));
    }

    const std::vector<Yaml>& objects_;
    const Yaml& object_;
    DeployedContainers& found_;
};

}  // namespace

bool is_kubernetes_object(const Yaml& document) {
    return document.is_map() && document["apiVersion"].is_text() && document["kind"].is_text();
}

std::vector<Yaml> kubernetes_objects(const std::vector<Yaml>& documents) {
    std::vector<Yaml> objects;
    for (const Yaml& document : documents) {
        const bool is_list = document["kind"].text().ends_with("List") && document["items"].is_list();
        append(objects, is_list ? kubernetes_objects(document["items"].items()) : std::vector{document});
    }
    return objects;
}

DeployedContainers kubernetes_containers(const std::vector<Yaml>& documents) {
    const std::vector<Yaml> objects = kubernetes_objects(documents);
    DeployedContainers containers;
    for (const Yaml& object : objects) {
        if (!is_one_of(object["kind"].text(), {"ConfigMap", "Secret"})) {
            PodFinder(objects, object, containers).search(object, "", false);
        }
    }
    return containers;
}

}  // namespace imgcheck
