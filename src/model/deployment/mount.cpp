#include "deployment/mount.hpp"

#include <filesystem>

#include "layer/directory_reader.hpp"
#include "packages/distribution.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Nothing unless all of it can be read.
std::optional<Node> read_source(const std::string& source, const KeepRules& keep) {
    std::error_code absent;
    const std::filesystem::file_status status = std::filesystem::status(source, absent);
    // Its owner on the host that runs the container is not known, so all may read it.
    const Access access{(static_cast<std::uint32_t>(status.permissions()) & 0100U) != 0 ? 0777U : 0666U};
    if (std::filesystem::is_regular_file(status)) {
        const LayerEntry entry{.path = "/" + base_name(source), .size = std::filesystem::file_size(source, absent)};
        return Node{EntryKind::file, access, -1, entry.size, {}, read_body_of(File::open(source), entry, keep)};
    }
    if (!std::filesystem::is_directory(status)) return std::nullopt;
    DirectoryFacts read = read_directory(source, {.mounts = Mounts::all, .is_root = false}, keep);
    if (!read.unreadable.empty()) return std::nullopt;
    for (LayerEntry& entry : read.facts.entries) entry.access = {entry.access.is_executable() ? 0777U : 0666U};
    Node folder = *FileTree::without_layers(read.facts).find("/").node;
    folder.access = access;
    folder.layer = -1;
    return folder;
}

}  // namespace

Mount Mount::parse(std::string_view text) {
    Mount mount;
    // The last, since a source on Windows has a colon of its own.
    const Strings parts = split(text, ":");
    for (std::size_t at = parts.size() > 1 ? 1 : 0; at < parts.size(); ++at) {
        if (parts[at].starts_with('/')) mount.target = parts[at];
    }
    // Any other source is the name of a volume.
    if (parts.size() > 1 && matches("[./]*", parts.front())) mount.source = parts.front();
    std::map<std::string, std::string> fields;
    for (const std::string& field : split(text, ",")) fields[lowercase(before(field, "="))] = after(field, "=");
    if (const std::string target = fields["target"] + fields["dst"] + fields["destination"]; !target.empty()) {
        mount = {target, fields["type"] == "bind" ? fields["source"] + fields["src"] : "", fields["type"] == "tmpfs"};
    }
    mount.is_read_only = parts.size() > 1 && contains(split(parts.back(), ","), "ro");
    for (const char* key : {"ro", "readonly"}) {
        if (fields.contains(key) && !is_one_of(fields[key], {"false", "0"})) mount.is_read_only = true;
    }
    mount.target = mount.target.starts_with('/') ? fold_path(mount.target) : "";
    return mount;
}

std::vector<Mount> apply_mounts(std::vector<Mount> mounts, const KeepRules& keep, Image& image) {
    std::ranges::stable_sort(mounts, {}, &Mount::target);
    std::vector<Mount> applied;
    for (Mount& mount : mounts) {
        image.read_only_mounts[mount.target] = mount.is_read_only;
        std::optional<Node> content;
        if (mount.is_empty) content = Node{.access = {01777}, .layer = -1};
        try {
            if (!mount.source.empty()) content = read_source(mount.source, keep);
        } catch (const Interrupted&) {
            throw;
        } catch (const Error&) {
            content.reset();  // a data set may be past the limits of an image
        }
        std::erase_if(image.mounts, [&](const std::string& earlier) { return earlier == mount.target; });
        if (!content || mount.target == "/") {
            image.mounts.push_back(mount.target);
            continue;
        }
        mount.is_empty = content->is_directory() && content->children.empty();
        std::erase_if(image.volumes, [&](const std::string& volume) { return fold_path(volume) == mount.target; });
        Strings sites;
        image.tree.walk(mount.target, [&](const std::string& path, const Node& node) {
            if (node.is_directory() && path.ends_with(".dist-info")) add_unique(sites, dir_name(path));
            return path_in_site(path).empty();
        });
        image.tree.put(image.tree.settled_path(mount.target), std::move(*content));
        const std::string* lost = find_first(sites, [&](const std::string& site) { return !image.tree.exists(site); });
        if (lost) mount.hidden_packages = *lost;
        applied.push_back(std::move(mount));
    }
    return applied;
}

}  // namespace imgcheck
