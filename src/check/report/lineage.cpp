#include "report/lineage.hpp"

#include <filesystem>

#include "registry/reference.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

bool is_image_id(std::string_view text) {
    return text.starts_with("sha256:") || text.starts_with('@') ||
           (text.size() >= 12 && trim(text, "0123456789abcdef").empty());
}

Lineage lineage_of_path(std::string_view path) {
    if (is_one_of(path, {"-", "/dev/stdin", "this filesystem"}) || path.starts_with("/dev/fd/")) return {};
    return {(std::filesystem::path(path) / "").lexically_normal().string()};
}

Lineage lineage_of_reference(std::string_view text) {
    if (is_image_id(text)) return {};
    // Podman shows an image that was built as `app` as `localhost/app`.
    if (text.starts_with("localhost/")) text = after(text, "/");
    try {
        const Reference reference = Reference::parse(text);
        return {lowercase(reference.host) + "/" + reference.repository, true};
    } catch (const Error&) {
        return lineage_of_path(before(text, ":"));
    }
}

/// PATH[:NAME], where the name is a bare tag, a position such as `@1`, or a whole reference.
Lineage lineage_in_file(std::string_view text, bool name_is_reference) {
    const std::string_view name = after(text, ":");
    if (name_is_reference || has(name, ":") || has(name, "/")) {
        if (Lineage named = lineage_of_reference(name); named.is_repository) return named;
    }
    return lineage_of_path(before(text, ":"));
}

}  // namespace

Lineage lineage_of(std::string_view target) {
    const std::string_view transport = has(target, ":") ? before(target, ":") : "";
    const std::string_view rest = after(target, ":");
    if (target.starts_with("docker://")) return lineage_of_reference(rest.substr(2));
    if (is_one_of(transport, {"docker-daemon", "containers-storage"})) return lineage_of_reference(rest);
    if (is_one_of(transport, {"oci", "oci-archive"})) return lineage_in_file(rest, false);
    if (transport == "docker-archive") return lineage_in_file(rest, true);
    if (transport == "rootfs") return lineage_of_path(rest);
    const bool is_path = matches_any({"/*", ".*", "*/", "*.tar", "*.tar.*", "*.tgz"}, before(target, ":"));
    return is_path ? lineage_in_file(target, false) : lineage_of_reference(target);
}

}  // namespace imgcheck
