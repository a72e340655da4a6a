#include "cli/shared_options.hpp"

#include "cuda/followers.hpp"

namespace imgcheck {
Options host_options() {
    return {{"--gpu", "GPU", "A GPU that the image is meant for: H100, \"RTX 4090\", sm_90, 9.0, or none", true},
            {"--driver", "VERSION", "The host's driver, such as 535.104.05"},
            {"--runtime", "docker|cdi|legacy|gke|wsl2|apptainer|apptainer-1.4|apptainer-1.5",
             "What starts the container (default: docker, which is cdi or legacy; for a SIF or sandbox, apptainer)"}};
}

Options surroundings_options() {
    return {
        {"--deployment", "FILE",
         "A Kubernetes manifest or a compose file, or - for standard input; with no image, its own are scanned", true},
        {"--profile", "NAME", "Judges only the compose services of this profile, and those that have none", true},
        {"--env-file", "FILE", "Variables, as for `docker run`", true},
        {"--mount", "[SOURCE:]PATH", "A mount, also in `docker run`'s forms; a source that is on this machine is read",
         true},
        {"--hosts", "FILE", "Pools of hosts, from `kubectl get nodes -o json` or `nvidia-smi --query-gpu`", true},
        {"--pool", "NAME", "Judges only these pools; --gpu, --driver and --runtime then replace theirs", true}};
}

Options policy_options() {
    return {{"-e,--env", "NAME=VALUE", "Overrides a variable of the image", true},
            {"--entrypoint", "COMMAND",
             "Overrides the image's entrypoint and command; words with a shell's quotes, or a JSON array"},
            {"--user", "USER[:GROUP]", "Overrides the image's user; names or numbers"},
            {"--cwd", "DIR", "Overrides the directory in which the command starts"},
            {"--read-only", "", "The container's root filesystem is read-only"},
            {"--writable-tmpfs", "", "It is writable under Apptainer too, as with its own flag or `--compat`"},
            {"--require", "FEATURE", "Makes its loss an error: " + join(feature::all(), ", "), true},
            {"--ignore", "RULE", "Leaves out a rule's findings", true},
            {"--config", "FILE", "The policy (default: .imgcheck.toml, if there is one)"}};
}

Options cache_options() {
    return {{"--cache-dir", "DIR", "Where layers' facts are kept (default: $XDG_CACHE_HOME/imgcheck)"},
            {"--cache-size", "SIZE", "The bound on the cache, such as 500M (default: 1G)"}};
}

Options source_options() {
    return combined({{{"--platform", "OS/ARCH", "Which image of an index, such as linux/arm64"},
                      {"--ca-file", "FILE", "A certificate authority to trust besides the system's", true},
                      {"--insecure", "", "Allows plain HTTP and unverified certificates"},
                      {"--registry-timeout", "SECONDS", "How long a registry may stall (default: 100)"},
                      {"--engine-save", "", "Reads an engine's image through its `save`, not from its storage"},
                      {"--no-cache", "", "Neither reads nor writes the layer cache"}},
                     cache_options()});
}

Options dockerfile_options() {
    return {{"-f,--file", "DOCKERFILE", "The Dockerfile of the image"},
            {"--target", "STAGE", "The stage that is built"},
            {"--build-arg", "NAME=VALUE", "An argument of the build", true}};
}

Option color_option() {
    return {"--color", "auto|always|never", "Colour (default: auto, on a terminal without NO_COLOR)"};
}

Option fail_on_option() {
    return {"--fail-on", "error|warning|never", "What makes the exit status 1 (default: error)"};
}

Option strict_option() { return {"--strict", "", "Also fails an image that is unproven"}; }

Option baseline_option() { return {"--baseline", "FILE", "An earlier JSON report, whose findings do not fail"}; }

Options report_options() {
    return {{"--format", "FORMAT", "Of standard output: " + join(format_names(), ", ")},
            {"--report", "FORMAT=FILE", "Also writes a report to a file", true},
            {"-v,--verbose", "", "Prints every finding in full, with the installed CUDA and each skipped check"},
            color_option()};
}

Options combined(std::initializer_list<Options> groups) {
    Options all;
    for (const Options& group : groups) append(all, group);
    return all;
}

}  // namespace imgcheck
