#pragma once

#include "deployment/circumstances.hpp"
#include "deployment/selector.hpp"
#include "source/image.hpp"

// Kubernetes manifests and compose files, cut down to what decides how each container starts. A text of theirs has
// `unknown_text` for any part that the files do not give. The values of Secrets are never read.
namespace imgcheck {

struct DeployedVariable {
    /// Nothing if it is removed.
    std::optional<std::string> value;
    Place place;
    /// Where its unknown parts come from, if it has any.
    std::string source;
    /// No source of `DeployedContainer::unread_variables` overrides it.
    bool is_final = false;
};

/// One container as a manifest asks for it.
struct DeployedContainer {
    /// "Deployment/vllm: server", or "service ollama".
    std::string name;
    std::string image;
    /// Each replaces the image's own, if it is given.
    std::optional<Strings> entrypoint;
    std::optional<Strings> arguments;
    std::string user;
    std::string group;
    Strings added_groups;
    ImageGroups image_groups = ImageGroups::unless_group_is_named;
    bool refuses_root = false;
    bool is_read_only = false;
    /// They replace the image's own, if they are given.
    std::optional<std::vector<HealthCheck>> health_checks;
    /// As in `Circumstances`.
    Strings architectures;
    /// A compose service with any of these starts only if one is active.
    Strings profiles;
    std::string working_directory;
    std::map<std::string, DeployedVariable> variables;
    std::vector<UnreadVariables> unread_variables;
    /// By target.
    std::map<std::string, Mount> mounts;
    GpuRequest gpu_request = GpuRequest::absent;
    NodeSelector selector;
    Strings skipped;

    /// Of its image, or else of its start.
    Place place;
    Place command_place;
    Place user_place;

    /// Changes the image's settings as the engine would, and returns the rest but for its mounts.
    Circumstances apply_to(Image& loaded) const;
};

using DeployedContainers = std::vector<DeployedContainer>;

/// `-` is standard input. Manifests share their ConfigMaps, and a later compose file overrides an earlier one. Fails
/// with the line if a file is neither. With no `profiles`, and no COMPOSE_PROFILES, the services of every profile
/// count.
DeployedContainers read_deployment(const Strings& paths, const Strings& profiles);

/// The containers that an image stands for: those of its repository, or else those that have a GPU container's image.
DeployedContainers containers_for(const std::string& target, const DeployedContainers& all);

/// Reads a file as YAML. `-` is standard input.
std::vector<Yaml> read_yaml_file(const std::string& path);

}  // namespace imgcheck
