#include "source/running_container.hpp"

#include <unistd.h>

#include "source/helper_reading.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Podman 4 joins the entrypoint's words with spaces. The command that it started still has them apart.
Strings entrypoint_of_container(const Json& container) {
    const Json& given = container["Config"]["Entrypoint"];
    if (!given.is_string() || given.text().empty()) return given.texts();
    Strings started{container["Path"].text()};
    append(started, container["Args"].texts());
    for (auto first = started.begin(); first != started.end(); ++first) {
        Strings run;
        for (auto word = first; word != started.end(); ++word) {
            run.push_back(*word);
            if (join(run, " ") == given.text()) return run;
        }
    }
    return words(given.text());
}

/// Its root as this process can reach it, or nothing. A remote engine's process numbers mean nothing here, and another
/// user namespace numbers the owners of files differently.
std::string reachable_root(const Json& container) {
    const std::string process = fmt::format("/proc/{}/", container["State"]["Pid"].number());
    const bool is_here = has(try_read_file(process + "cgroup").value_or(""), container["Id"].text());
    const bool has_same_users = try_read_file(process + "uid_map") == try_read_file("/proc/self/uid_map");
    return geteuid() == 0 && is_here && has_same_users && is_directory(process + "root") ? process + "root" : "";
}

}  // namespace

RunningContainer read_running_container(const Target& target, const SourceOptions& options) {
    const Engine engine(target.engine);
    const Json container = engine.find_container(target.location).value_or(Json());
    if (container["State"]["Pid"].number() == 0) {
        fail("it is not running; start it, or scan its image");
    }
    RunningContainer running{.settings = container["Config"]};
    running.settings.at("Entrypoint") = entrypoint_of_container(container);
    running.settings.at("Volumes") = Json();  // what they hold is read
    const Strings wanted_paths = searched_paths(Environment(running.settings["Env"].texts()));
    const std::string root = reachable_root(container);
    running.files = root.empty()
                        ? read_container_by_helper(engine, container, wanted_paths, options)
                        : read_directory(root, {.wanted_paths = wanted_paths, .mounts = Mounts::small}, *options.keep);
    return running;
}

}  // namespace imgcheck
