#pragma once

#include "engine/process.hpp"
#include "support/json.hpp"

namespace imgcheck {

/// What an engine says of an image that it holds.
struct StoredImage {
    std::string id;
    /// All of `inspect`.
    Json description;
    /// The configuration in OCI's form, as far as a scan reads it.
    Json config;
    /// Docker's `inspect` leaves it out of `config`.
    bool has_history = false;

    /// Podman may be installed under Docker's name.
    bool is_podmans() const { return description["ManifestType"].is_string(); }
    /// Engines may give one image different IDs.
    bool is_same_as(const StoredImage& other) const;
};

/// Docker, Podman or Buildah, driven through its command line.
class Engine {
public:
    /// Fails unless `name` is one of the three and is installed.
    explicit Engine(std::string name);
    /// Those of `names` that are installed and answer.
    static std::vector<Engine> available(const Strings& names = {"docker", "podman", "buildah"});
    /// The engine called `wanted`, or if that is empty the first available of `names`. Fails with the reason for each.
    static Engine choose(const std::string& wanted, const Strings& names);

    const std::string& name() const { return name_; }
    /// "docker-daemon:" or "containers-storage:".
    std::string transport() const;

    ProcessResult run(Strings arguments) const;
    /// The standard output. Fails if the engine does.
    std::string require(Strings arguments) const;

    /// Nothing if the engine does not have it, or does not answer.
    std::optional<StoredImage> find(const std::string& reference) const;
    /// What `inspect` says of a container. Nothing if the engine does not have it, or does not answer.
    std::optional<Json> find_container(const std::string& name) const;
    /// Fails if the engine does not have it.
    StoredImage inspect(const std::string& reference) const;
    std::string image_id(const std::string& reference) const;
    /// The text of each step, oldest first. For Docker only.
    Strings history(const std::string& reference) const;
    /// The image as a Docker archive.
    std::unique_ptr<Reader> save(const std::string& reference) const;
    void load(const std::string& docker_archive) const;

private:
    /// Why it cannot be used, or nothing.
    std::string trouble() const;

    std::string name_;
};

}  // namespace imgcheck
