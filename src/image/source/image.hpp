#pragma once

#include "source/source.hpp"
#include "support/environment.hpp"
#include "support/unknown.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {

/// One line of an image's history.
struct HistoryStep {
    /// As a Dockerfile would have it, with only the words that are known to be harmless.
    std::string instruction;
    /// The index of the layer that it made, or -1.
    int layer = -1;
    /// With all its words, secrets included. It is for comparing, and must never be shown.
    std::string private_text;
};

/// A command that is run in the container again and again, to tell whether it works.
struct HealthCheck {
    /// "the liveness probe".
    std::string title;
    Strings command;
    /// Its failure gets the container killed, or keeps requests from it. Otherwise that only marks it as unhealthy.
    bool is_vital = false;

    /// From a list that starts with CMD or CMD-SHELL. Nothing for any other.
    static std::vector<HealthCheck> of_docker(const Strings& test);
};

/// Which of the groups that the image gives a user remain, besides the primary one.
enum class ImageGroups : std::uint8_t { unless_group_is_named, always, never };

/// What the scripts in /.singularity.d/env do that an image's variables cannot say.
struct ApptainerScripts {
    /// Those that have yet to be followed, in order. They start from the image's variables.
    Strings pending;
    /// They leave LD_LIBRARY_PATH without the directory in which Apptainer binds the driver.
    bool drop_driver_directory = false;
    /// The HOME that they set, if any. Unlike that of ENV, it counts.
    std::string home;
};

struct Image {
    Target target;
    /// As OCI names it: "amd64".
    std::string architecture;
    /// Of all the builds that its name stands for, if it came from an index.
    Strings listed_architectures;
    /// False for a root directory or a scan from inside, whose ENTRYPOINT and later ENV lines are unknown.
    bool has_config = false;
    Environment environment;
    Strings entrypoint;
    Strings command;
    /// What a build on top of it inherits: its SHELL, and its ONBUILD instructions, which must never be shown.
    Strings shell;
    Strings triggers;
    std::string working_directory = "/";
    std::string user;
    /// Names or numbers of groups that the user is put in.
    Strings added_groups;
    ImageGroups image_groups = ImageGroups::unless_group_is_named;
    std::vector<HealthCheck> health_checks;
    /// Where its configuration says that volumes are mounted.
    Strings volumes;
    std::vector<Descriptor> layers;
    std::vector<HistoryStep> history;
    FileTree tree;
    /// An engine showed only the sum of its layers, so no file's layer is known, nor what a layer deleted.
    bool is_merged = false;
    /// What the files do not show: directories that could not be opened, or the steps of a preview that have no model.
    Unknowns unknowns;
    /// Where something is mounted whose content is not known.
    Strings mounts;
    /// For the root and each mount that is known, whether it is mounted read-only.
    std::map<std::string, bool> read_only_mounts;

    /// Set for a SIF or a sandbox, and in a container that Apptainer started.
    std::optional<ApptainerScripts> scripts;
    /// It is as Apptainer starts it: no process can become another user, and /bin/sh runs a script with no `#!` line.
    bool runs_as_caller = false;

    /// The mount that holds the path, if it is read-only. Otherwise nothing.
    std::string read_only_mount_of(const std::string& path) const;
    /// It is a container, so the runtime has already added whatever it adds.
    bool is_running() const { return target.is_running(); }
    std::string instruction_of(int layer) const;
    /// "layer 3: RUN …", counting from 1. Empty for a directory tree.
    std::string describe_layer(int layer) const;
};

/// One with no files. `settings` is the `config` member of a configuration.
Image configured_image(const Target& target, const Json& settings);

/// Reads and verifies the layers in parallel, and merges them.
Image load_image(ImageSource& source, const SourceOptions& options);
/// The same for any target. Failures name it.
Image load_image(const Target& target, const SourceOptions& options);

std::vector<HistoryStep> read_history(const Json& config);

}  // namespace imgcheck
