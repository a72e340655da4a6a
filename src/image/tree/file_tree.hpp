#pragma once

#include <functional>
#include <map>

#include "layer/layer_facts.hpp"

namespace imgcheck {

struct Node {
    /// Never `hard_link`: those become files that share a body.
    EntryKind kind = EntryKind::directory;
    Access access;
    /// The index of the layer that wrote it.
    int layer = 0;
    std::uint64_t size = 0;
    std::string link_target;
    std::shared_ptr<const FileBody> body;
    std::map<std::string, std::shared_ptr<Node>, std::less<>> children;

    bool is_file() const { return kind == EntryKind::file; }
    bool is_directory() const { return kind == EntryKind::directory; }
    bool is_symlink() const { return kind == EntryKind::symlink; }
    const ElfFacts* elf() const { return body && body->elf ? &*body->elf : nullptr; }
};

/// Where a path leads once its links are followed.
struct Lookup {
    const Node* node = nullptr;
    std::string real_path;
    bool is_loop = false;

    explicit operator bool() const { return node != nullptr; }
    const ElfFacts* elf() const { return node ? node->elf() : nullptr; }
};

/// A library or program that a later layer deleted or replaced.
struct Removal {
    std::string path;
    int removed_in = 0;
    bool replaced = false;
};

/// The merged filesystem of an image. Links never lead out of it. Copies share their nodes until one is changed.
class FileTree {
public:
    /// For files that belong to no layer of the image.
    static FileTree without_layers(const LayerFacts& files);

    /// Adds the next layer.
    void apply(const LayerFacts& layer);
    /// Adds or replaces one file or link, following links in its directory.
    void put(const std::string& path, Node node);

    Lookup find(std::string_view path) const;
    /// The entry itself, even if it is a symbolic link.
    const Node* entry(std::string_view path) const;
    bool exists(std::string_view path) const { return find(path).node != nullptr; }
    bool is_file(std::string_view path) const;
    bool is_directory(std::string_view path) const;
    bool is_executable(std::string_view path) const;
    /// Empty for what does not exist.
    std::string real_path(std::string_view path) const;
    /// The path with the links followed in as much of it as exists.
    std::string settled_path(std::string_view path) const;
    /// The index of the layer that wrote the file, or -1.
    int layer_of(std::string_view path) const;
    /// What was kept of a text file, or nothing.
    std::string_view text(std::string_view path) const;
    /// The paths that match a pattern with wildcards in any of its parts, in order of name.
    Strings glob(std::string_view pattern) const;
    /// The first program called `name` in these directories, or nothing.
    std::string which(std::string_view name, const Strings& directories) const;

    /// Visits all beneath `directory` in order of name, without following links. Return false to skip a directory.
    using Visitor = std::function<bool(const std::string& path, const Node& node)>;
    void walk(const std::string& directory, const Visitor& visit) const;

    const std::vector<Removal>& removals() const { return *removals_; }

private:
    Lookup resolve(std::string_view path, bool follow_last) const;
    Node& directory_for_writing(std::string_view path);
    void add(const LayerEntry& entry, Node& parent);
    void apply_whiteout(const std::string& path);
    void remember_removal(const std::string& path, const Node& node, bool replaced);

    std::shared_ptr<Node> root_ = std::make_shared<Node>();
    std::shared_ptr<std::vector<Removal>> removals_ = std::make_shared<std::vector<Removal>>();
    int layer_ = -1;
    std::size_t entries_ = 0;
    std::size_t implied_directories_ = 0;
};

}  // namespace imgcheck
