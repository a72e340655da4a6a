// How a layer changes the tree, as overlay storage drivers do it:
// - `.wh.NAME` deletes NAME and `.wh..wh..opq` empties its directory. Both act on lower layers only, wherever they
//   stand in the tar, so they are applied first.
// - A directory over a directory merges. Any other pairing replaces the old entry.
// - A hard link takes its target's content as it is at that moment.
// - Runtimes differ on `lib/x` with no `lib/` entry over a lower link `/lib`. It is followed here: an image in which
//   the link were hidden would rarely start at all.
#include "layer/budget.hpp"
#include "layer/limits.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view whiteout_prefix = ".wh.";
constexpr std::string_view opaque_marker = ".wh..wh..opq";

Node& unshared(std::shared_ptr<Node>& node) {
    if (node.use_count() > 1) node = std::make_shared<Node>(*node);
    return *node;
}

bool is_whiteout(const LayerEntry& entry) { return has(entry.path, "/.wh."); }

}  // namespace

Node& FileTree::directory_for_writing(std::string_view path) {
    Node* directory = &unshared(root_);
    std::string real;
    Strings pending = words(path, "/");
    std::ranges::reverse(pending);
    for (int links = 0; !pending.empty();) {
        const std::string name = std::move(pending.back());
        pending.pop_back();
        std::shared_ptr<Node>& child = directory->children[name];
        if (child && child->is_symlink() && ++links <= limits::link_depth) {
            const std::string target = join_path(real + "/", child->link_target);
            const Lookup found = find(target);
            const Strings parts = words(found ? found.real_path : fold_path(target), "/");
            pending.insert(pending.end(), parts.rbegin(), parts.rend());
            directory = root_.get();
            real.clear();
            continue;
        }
        if (!child || !child->is_directory()) {
            if (++implied_directories_ > limits::implied_directories) {
                fail("the image is past the limit of {} directories that have no entry", limits::implied_directories);
            }
            child = std::make_shared<Node>(Node{.layer = layer_});
        }
        directory = &unshared(child);
        real.append("/").append(name);
        if (real.size() > limits::path_length) fail("the path {} is too long", shortened(real, 80));
    }
    return *directory;
}

void FileTree::remember_removal(const std::string& path, const Node& node, bool replaced) {
    if (node.layer < layer_ && (node.elf() || (node.is_symlink() && has(base_name(path), ".so")))) {
        if (removals_.use_count() > 1) removals_ = std::make_shared<std::vector<Removal>>(*removals_);
        removals_->push_back({path, layer_, replaced});
    }
    for (const auto& [name, child] : node.children) remember_removal(join_path(path, name), *child, false);
}

void FileTree::apply_whiteout(const std::string& path) {
    const std::string directory = dir_name(path);
    const std::string marker = base_name(path);
    // A marker beneath a link belongs to a directory that replaces the link. It must not reach what the link names.
    if (!marker.starts_with(whiteout_prefix) || real_path(directory) != directory || !is_directory(directory)) return;
    auto& children = directory_for_writing(directory).children;
    if (marker == opaque_marker) {
        for (const auto& [name, child] : children) remember_removal(join_path(directory, name), *child, false);
        children.clear();
    } else if (const auto child = children.find(marker.substr(whiteout_prefix.size())); child != children.end()) {
        remember_removal(join_path(directory, child->first), *child->second, false);
        children.erase(child);
    }
}

void FileTree::add(const LayerEntry& entry, Node& parent) {
    Node node{entry.kind, entry.access, layer_, entry.size, entry.link_target, entry.body};
    if (entry.kind == EntryKind::hard_link) {
        const Node* target = this->entry(entry.link_target);
        if (!target || target->is_directory()) return;
        node = *target;
        node.layer = layer_;
    }
    std::shared_ptr<Node>& slot = parent.children[base_name(entry.path)];
    if (slot && slot->is_directory() && node.is_directory()) {
        unshared(slot).access = entry.access;
        return;
    }
    if (slot) remember_removal(entry.path, *slot, true);
    slot = std::make_shared<Node>(std::move(node));
}

void FileTree::apply(const LayerFacts& layer) {
    ++layer_;
    // A layer that occurs twice is read once, so its budget has counted it once.
    entries_ += layer.entries.size();
    check_entry_count(entries_);
    for (const LayerEntry& entry : layer.entries) {
        if (is_whiteout(entry)) apply_whiteout(entry.path);
    }
    // Most entries follow a sibling, whose directory need not be looked up again.
    std::string_view parent_path;
    Node* parent = nullptr;
    for (const LayerEntry& entry : layer.entries) {
        if (entry.path == "/" || is_whiteout(entry)) continue;
        const std::string_view directory = std::string_view(entry.path).substr(0, entry.path.rfind('/'));
        if (!parent || directory != parent_path) parent = &directory_for_writing(directory);
        parent_path = directory;
        add(entry, *parent);
    }
}

FileTree FileTree::without_layers(const LayerFacts& files) {
    FileTree tree;
    tree.layer_ = -2;
    tree.apply(files);
    return tree;
}

void FileTree::put(const std::string& path, Node node) {
    directory_for_writing(dir_name(path)).children[base_name(path)] = std::make_shared<Node>(std::move(node));
}

}  // namespace imgcheck
