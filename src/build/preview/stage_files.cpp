#include "preview/stage_files.hpp"

#include "support/file.hpp"
#include "support/path.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

LayerEntry entry_of(const Node& node, const std::string& path) {
    return {path, node.kind, node.access, node.size, node.link_target, node.body};
}

// What no step touched is the very same node in both trees.
void add_changes(const Node& earlier, const Node& later, const std::string& path, std::vector<LayerEntry>& entries) {
    for (const auto& [name, child] : earlier.children) {
        if (!later.children.contains(name)) entries.push_back({path + "/.wh." + name});
    }
    for (const auto& [name, child] : later.children) {
        const auto old = earlier.children.find(name);
        if (old == earlier.children.end() || !old->second->is_directory() || !child->is_directory()) {
            if (old == earlier.children.end() || old->second != child) {
                StageFiles::list(*child, path + "/" + name, entries);
            }
        } else if (old->second != child) {
            entries.push_back(entry_of(*child, path + "/" + name));
            add_changes(*old->second, *child, path + "/" + name, entries);
        }
    }
}

}  // namespace

void StageFiles::add(std::vector<LayerEntry> entries) {
    std::erase_if(entries, [&](const LayerEntry& entry) {
        const Node* old = entry.kind == EntryKind::directory ? tree.entry(entry.path) : nullptr;
        return old && old->is_symlink() && tree.is_directory(entry.path);
    });
    tree.apply({std::move(entries)});
}

void StageFiles::remove(const Strings& paths) {
    LayerFacts whiteouts;
    for (const std::string& path : paths) {
        if (tree.entry(path)) {
            whiteouts.entries.push_back({join_path(tree.real_path(dir_name(path)), ".wh." + base_name(path))});
        }
    }
    tree.apply(whiteouts);
}

void StageFiles::make_directory(const std::string& path, Access access) {
    if (tree.exists(path)) return;
    make_directory(dir_name(path), {0755, access.user, access.group});
    tree.put(path, {.access = access});
}

void StageFiles::link(const std::string& path, const std::string& target) {
    tree.put(path, {.kind = EntryKind::symlink, .access = {0777}, .link_target = target});
}

void StageFiles::write(const std::string& path, const std::string& text, Access access) {
    const Lookup old = tree.find(path);
    if (old && !old.node->is_file()) return;
    tree.put(old ? old.real_path : path,
             {.kind = EntryKind::file,
              .access = old ? old.node->access : access,
              .size = text.size(),
              .body = with_origin(keep_->body_of(path, text, text.size()), {.text = text})});
}

void StageFiles::append(const std::string& path, const std::string& text, Access access) {
    if (const std::optional<std::string> old = tree.is_file(path) ? read(path) : "") {
        return write(path, *old + text, access);
    }
    write_kept(path, std::string(tree.text(path)) + keep_->reduce(path, text),
               {.script = script_at(path) + "\n" + text});
}

void StageFiles::write_kept(const std::string& path, std::string kept_text, FileOrigin origin) {
    const Lookup old = tree.find(path);
    const std::uint64_t size = kept_text.size();
    tree.put(
        old ? old.real_path : path,
        {.kind = EntryKind::file,
         .access = old ? old.node->access : Access{0644},
         .size = size,
         .body = with_origin(std::make_shared<FileBody>(FileBody{.text = std::move(kept_text)}), std::move(origin))});
}

void StageFiles::put_unread(const std::string& path, FileOrigin origin, std::uint64_t size, Access access) {
    tree.put(
        path,
        {.kind = EntryKind::file, .access = access, .size = size, .body = with_origin(nullptr, std::move(origin))});
}

void StageFiles::list(const Node& node, const std::string& path, std::vector<LayerEntry>& entries) {
    entries.push_back(entry_of(node, path));
    for (const auto& [name, child] : node.children) list(*child, join_path(path, name), entries);
}

std::shared_ptr<const FileBody> StageFiles::with_origin(const std::shared_ptr<const FileBody>& body,
                                                        FileOrigin origin) {
    return origins_->emplace(std::make_shared<FileBody>(body ? *body : FileBody()), std::move(origin)).first->first;
}

const FileOrigin* StageFiles::origin_of(const std::string& path) const {
    const Node* node = tree.find(path).node;
    const auto found = node ? origins_->find(node->body) : origins_->end();
    return found == origins_->end() ? nullptr : &found->second;
}

std::optional<std::string> StageFiles::read(const std::string& path) const {
    const FileOrigin* origin = origin_of(path);
    if (tree.is_file(path) && tree.find(path).node->size == 0) return "";
    if (!origin || tree.find(path).node->size > large_text) return std::nullopt;
    try {
        return origin->text || origin->host_path.empty() ? origin->text : read_unicode_file(origin->host_path);
    } catch (const Error&) {
        return std::nullopt;  // it is not text
    }
}

std::string StageFiles::script_at(const std::string& path) const {
    const FileOrigin* origin = origin_of(path);
    return origin && !origin->script.empty() ? origin->script : read(path).value_or(std::string(tree.text(path)));
}

LayerFacts StageFiles::changes_since(const FileTree& earlier) const {
    LayerFacts layer;
    add_changes(*earlier.find("/").node, *tree.find("/").node, "", layer.entries);
    return layer;
}

}  // namespace imgcheck
