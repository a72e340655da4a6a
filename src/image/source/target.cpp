#include "source/target.hpp"

#include "engine/engine.hpp"
#include "registry/reference.hpp"
#include "source/apptainer_scripts.hpp"
#include "source/sif.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// PATH[:TAG]. Both may hold colons, so the longest start that exists is the path.
Target file_target(Transport transport, const std::string& rest) {
    std::size_t end = rest.size();
    while (end != std::string::npos && end > 0 && !path_exists(rest.substr(0, end))) end = rest.rfind(':', end - 1);
    if (end == std::string::npos || end == 0) end = std::min(rest.find(':'), rest.size());
    return {transport, rest.substr(0, end), rest.substr(std::min(end + 1, rest.size()))};
}

std::optional<Target> explicit_target(const std::string& text) {
    const std::string_view scheme = has(text, ":") ? before(text, ":") : "";
    const std::string rest(after(text, ":"));
    if (text.starts_with("docker://")) {
        Reference::parse(rest.substr(2));  // refuses credentials before any message can quote them
        return Target{Transport::registry, rest.substr(2)};
    }
    if (scheme == "oci") return file_target(Transport::oci, rest);
    if (scheme == "oci-archive") return file_target(Transport::oci_archive, rest);
    if (scheme == "docker-archive") return file_target(Transport::docker_archive, rest);
    if (scheme == "rootfs") return Target{Transport::rootfs, rest};
    if (scheme == "docker-daemon") return Target{Transport::engine, rest, "", "docker"};
    if (scheme != "containers-storage") return std::nullopt;
    return Target{Transport::engine, rest, "",
                  find_program("podman").empty() && !find_program("buildah").empty() ? "buildah" : "podman"};
}

void refuse_credentials(const std::string& text) {
    if (holds_credentials(text)) Reference::parse(text);
}

bool is_layout(const std::string& path) {
    return path_exists(join_path(path, "oci-layout")) ||
           (path_exists(join_path(path, "manifest.json")) && path_exists(join_path(path, "repositories")));
}

bool is_root_directory(const std::string& path) {
    return std::ranges::any_of(Strings{"usr", "etc", "lib", "lib64", "bin", "opt"},
                               [&](const std::string& name) { return is_directory(join_path(path, name)); });
}

/// The engine that has an image of this name, or nothing. Fails if Docker and Podman have different ones.
std::string engine_holding(const std::string& name) {
    std::string holder;
    std::optional<StoredImage> held;
    // Buildah shares Podman's storage.
    for (const char* program : {"docker", find_program("podman").empty() ? "buildah" : "podman"}) {
        std::optional<StoredImage> image = find_program(program).empty() ? std::nullopt : Engine(program).find(name);
        if (image && held && !image->is_same_as(*held)) {
            fail("{0} and {1} have different images called `{2}`; write docker-daemon:{2} or containers-storage:{2}",
                 holder, program, name);
        }
        if (image && !held) {
            holder = program;
            held = std::move(image);
        }
    }
    return holder;
}

/// Fails unless one engine has the container, or has an image that `text` names as `container:TAG`.
Target container_target(const std::string& text) {
    const std::string name(after(text, ":"));
    Target target{Transport::container, name};
    std::string id;
    for (const char* program : {"docker", "podman"}) {
        const std::optional<Json> found =
            find_program(program).empty() ? std::nullopt : Engine(program).find_container(name);
        if (!found || (*found)["Id"].text() == id) continue;
        if (!id.empty()) fail("docker and podman each have a container called `{}`; name it by its ID", name);
        id = (*found)["Id"].text();
        target.engine = program;
    }
    if (!id.empty()) return target;
    const std::string engine = engine_holding(text);
    if (engine.empty()) fail("neither docker nor podman shows a container called `{}`", name);
    return {Transport::engine, text, "", engine};
}

Target bare_target(const std::string& text) {
    Target file = file_target(Transport::oci, text);
    if (is_layout(file.location)) return file;
    if (is_directory(text + apptainer_directory) || is_apptainer_file(text)) return {Transport::apptainer, text};
    if (is_root_directory(text)) return {Transport::rootfs, text};
    if (text == "-" || (path_exists(text) && !is_directory(text))) return {Transport::docker_archive, text};
    if (matches_any({"/*", ".*", "*.tar", "*.tar.*", "*.tgz", "*.sif", "*/"}, text) || is_directory(text)) {
        if (!path_exists(text)) fail("{}: no such file or directory", text);
        fail(
            "{} is not an image: it has no oci-layout file and does not look like a root filesystem; "
            "write rootfs:{} to scan it as one",
            text, text);
    }
    if (text.starts_with("container:") && !has(text, "/")) return container_target(text);
    Reference::parse(text);
    const std::string engine = engine_holding(text);
    return {engine.empty() ? Transport::registry : Transport::engine, text, "", engine};
}

}  // namespace

Target parse_target(const std::string& text) {
    if (text.empty()) return {.location = "/", .text = "this filesystem"};
    const std::optional<Target> spelled = explicit_target(text);
    if (!path_exists((spelled ? *spelled : file_target(Transport::oci, text)).location)) refuse_credentials(text);
    Target target = spelled ? *spelled : bare_target(text);
    if (target.location.empty()) fail("`{}` names no image", text);
    target.text = text;
    return target;
}

Target parse_destination(const std::string& text) {
    std::optional<Target> target = explicit_target(text);
    if (!target || target->transport == Transport::engine || target->transport == Transport::rootfs) {
        refuse_credentials(text);
    }
    if (!target || target->transport == Transport::rootfs || target->location.empty()) {
        fail(
            "cannot write an image to `{}`: start it with oci:, oci-archive:, docker-archive:, docker-daemon:, "
            "containers-storage: or docker://",
            text);
    }
    target->text = text;
    return *target;
}

}  // namespace imgcheck
