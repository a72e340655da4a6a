#include "tree/permissions.hpp"

#include "layer/limits.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

bool is_permitted(const Node& node, const Identity& who, Permission permission) {
    const Access& access = node.access;
    if (who.user == 0 || !who.is_known) {
        return permission != Permission::execute || node.is_directory() || access.is_executable();
    }
    // Only one digit counts, even if another would allow more.
    unsigned digit = access.mode;
    if (contains(who.groups, access.group)) digit = access.mode >> 3U;
    if (contains(who.groups, any_group)) digit |= access.mode >> 3U;
    if (who.user == access.user) digit = access.mode >> 6U;
    return (digit & static_cast<unsigned>(permission)) != 0;
}

std::string denied_path(const FileTree& tree, const std::string& path, const Identity& who, Permission permission) {
    Strings pending = words(path, "/");
    std::ranges::reverse(pending);
    std::string reached = "/";
    for (int links = 0; !pending.empty();) {
        const Node* directory = tree.entry(reached);
        if (!directory || !directory->is_directory()) return {};
        if (!is_permitted(*directory, who, Permission::execute)) return reached;
        const std::string next = fold_path(join_path(reached, pending.back()));
        pending.pop_back();
        const Node* node = tree.entry(next);
        if (node && node->is_symlink()) {
            if (++links > limits::link_depth) return {};
            const Strings parts = words(node->link_target, "/");
            pending.insert(pending.end(), parts.rbegin(), parts.rend());
            if (node->link_target.starts_with('/')) reached = "/";
        } else {
            reached = next;
        }
    }
    const Node* file = tree.entry(reached);
    return file && !is_permitted(*file, who, permission) ? reached : "";
}

}  // namespace imgcheck
