#include "start/start.hpp"

#include "start/launcher.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

bool loads_alike(const Start& a, const Start& b, const Strings& variables) {
    Strings patterns{"LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES", "PYTHONPATH"};
    append(patterns, variables);
    const auto is_within_other = [&](const Environment& one, const Environment& other) {
        return std::ranges::all_of(one.variables(), [&](const auto& pair) {
            return other.get(pair.first) == pair.second || !matches_any(patterns, pair.first);
        });
    };
    return a.is_unclear("LD_LIBRARY_PATH") == b.is_unclear("LD_LIBRARY_PATH") &&
           is_within_other(a.environment, b.environment) && is_within_other(b.environment, a.environment);
}

Start own_start(const Image& image, const FileTree& tree, const Environment& environment, const Strings& variables,
                const Launchers& launchers) {
    Strings command = image.entrypoint;
    append(command, image.command);
    Launcher strict(image, tree, environment, variables, launchers);
    Start start = strict.launch(command);
    const bool is_explained = std::ranges::any_of(start.failures, &StartFailure::is_fatal);
    if (strict.failed_script().empty() || is_explained) return start;

    // Scripts check for the variables and mounts that `docker run` is to give, and stop without them.
    Launcher lenient(image, tree, environment, variables, launchers);
    lenient.ignores_failure = true;
    start = lenient.launch(command);
    start.stopping_script = strict.failed_script();
    for (StartFailure& failure : start.failures) {
        if (!failure.evidence.absent.empty()) failure.evidence.mount_point = "it";
    }
    return start;
}

void add_health_failures(const HealthCheck& check, Launcher launcher, Start& start) {
    for (StartFailure& failure : launcher.launch(check.command, check.title).failures) {
        if (!failure.is_fatal) continue;
        failure.is_fatal = check.is_vital;
        failure.evidence.moment.step = INT_MAX;
        start.failures.push_back(std::move(failure));
    }
}

}  // namespace

bool Start::is_unclear(const std::string& variable) const {
    return std::ranges::any_of(unknowns, [&](const Unknown& one) { return contains(one.variables, variable); });
}

std::vector<Start> find_starts(const Image& image, const FileTree& tree, const Environment& environment,
                               const Strings& variables, const Launchers& launchers) {
    std::vector<Start> starts{own_start(image, tree, environment, variables, launchers)};
    starts.front().manner = "with its own command";
    for (const HealthCheck& check : image.health_checks) {
        add_health_failures(check, Launcher(image, tree, environment, variables, launchers), starts.front());
    }
    const auto add = [&](std::string manner, const Strings& command) {
        Start start = Launcher(image, tree, environment, variables, launchers).launch(command);
        start.manner = std::move(manner);
        start.failures.clear();
        if (std::ranges::none_of(starts, [&](const Start& known) { return loads_alike(known, start, variables); })) {
            starts.push_back(std::move(start));
        }
    };
    add(image.runs_as_caller ? "by `apptainer exec`, which skips its runscript"
                             : "without its entrypoint or a shell, as by `docker exec` or a Kubernetes `command`",
        {});
    if (tree.exists("/bin/bash")) {
        add("in an interactive shell", {"/bin/bash"});
        add("in a login shell", {"/bin/bash", "-l"});
    }
    const std::string prefix = dir_name(dir_name(tree.which("python", starts.front().environment.entries("PATH"))));
    if (tree.exists(prefix + "/conda-meta")) {
        add("with " + prefix + " activated", {"/bin/sh", "-c", R"(conda() { :; }; conda activate "$1")", "sh", prefix});
    }
    return starts;
}

}  // namespace imgcheck
