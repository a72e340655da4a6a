#include "tree/file_tree.hpp"

#include "layer/limits.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

void walk_from(const Node& directory, std::string& path, const FileTree::Visitor& visit) {
    const std::size_t length = path.size();
    for (const auto& [name, child] : directory.children) {
        path.append("/").append(name);
        if (visit(path, *child) && child->is_directory()) walk_from(*child, path, visit);
        path.resize(length);
    }
}

}  // namespace

// As in the kernel, `..` leaves the directory that the links so far led to, not the one that the text names.
Lookup FileTree::resolve(std::string_view path, bool follow_last) const {
    constexpr std::size_t usual_depth = 16;
    std::vector<const Node*> ancestors;
    ancestors.reserve(usual_depth);
    ancestors.push_back(root_.get());
    std::string real;
    real.reserve(path.size() + 1);
    std::string expanded;
    for (int links = 0; !path.empty();) {
        const std::string_view name = before(path, "/");
        path.remove_prefix(std::min(name.size() + 1, path.size()));
        if (!ancestors.back()->is_directory()) return {};
        if (name == ".." && ancestors.size() > 1) {
            ancestors.pop_back();
            real.resize(real.rfind('/'));
        }
        if (name.empty() || name == "." || name == "..") continue;
        const auto child = ancestors.back()->children.find(name);
        if (child == ancestors.back()->children.end()) return {};
        const Node& node = *child->second;
        if (node.is_symlink() && (follow_last || !path.empty())) {
            if (++links > limits::link_depth) return {.is_loop = true};
            if (node.link_target.empty()) return {};
            if (node.link_target.starts_with('/')) {
                ancestors.resize(1);
                real.clear();
            }
            expanded = (node.link_target + "/").append(path);
            path = expanded;
        } else {
            ancestors.push_back(&node);
            real.append("/").append(name);
        }
    }
    return {ancestors.back(), real.empty() ? "/" : std::move(real)};
}

Lookup FileTree::find(std::string_view path) const { return path.empty() ? Lookup() : resolve(path, true); }

const Node* FileTree::entry(std::string_view path) const { return path.empty() ? nullptr : resolve(path, false).node; }

bool FileTree::is_file(std::string_view path) const {
    const Node* node = find(path).node;
    return node && node->is_file();
}

bool FileTree::is_directory(std::string_view path) const {
    const Node* node = find(path).node;
    return node && node->is_directory();
}

bool FileTree::is_executable(std::string_view path) const {
    const Node* node = find(path).node;
    return node && node->is_file() && node->access.is_executable();
}

std::string FileTree::real_path(std::string_view path) const { return find(path).real_path; }

std::string FileTree::settled_path(std::string_view path) const {
    const std::string whole = fold_path(path);
    std::string start = whole;
    while (start != "/" && !exists(start)) start = dir_name(start);
    return fold_path(real_path(start) + "/" + whole.substr(start.size()));
}

int FileTree::layer_of(std::string_view path) const {
    const Node* node = find(path).node;
    return node ? node->layer : -1;
}

std::string_view FileTree::text(std::string_view path) const {
    const Node* node = find(path).node;
    return node && node->body ? std::string_view(node->body->text) : std::string_view();
}

Strings FileTree::glob(std::string_view pattern) const {
    Strings found{""};
    for (const std::string& part : words(pattern, "/")) {
        Strings next;
        for (const std::string& directory : found) {
            const Node* node = find(directory + "/").node;
            if (!node) continue;
            if (part == "." || part == ".." || node->children.contains(part)) {
                next.push_back(join_path(directory + "/", part));
            } else if (part.find_first_of("*?[") != std::string::npos) {
                for (const auto& [name, child] : node->children) {
                    if (matches(part, name)) next.push_back(join_path(directory + "/", name));
                }
            }
        }
        found = std::move(next);
        found.resize(std::min<std::size_t>(found.size(), 100'000));  // links can make a small tree match endlessly
    }
    return found;
}

std::string FileTree::which(std::string_view name, const Strings& directories) const {
    if (name.starts_with('/')) return is_executable(name) ? std::string(name) : "";
    for (const std::string& directory : directories) {
        std::string path = join_path(directory, name);
        if (directory.starts_with('/') && is_executable(path)) return path;
    }
    return {};
}

void FileTree::walk(const std::string& directory, const Visitor& visit) const {
    std::string path = directory == "/" ? "" : directory;
    if (const Node* node = find(directory).node) walk_from(*node, path, visit);
}

}  // namespace imgcheck
