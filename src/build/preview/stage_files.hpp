#pragma once

#include "indexes/package_file.hpp"
#include "layer/keep_rules.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {

/// What a tree does not keep of a file, and a later step may read.
struct FileOrigin {
    /// Its path on this machine, if it comes from the build context.
    std::string host_path;
    /// Its content, if a step wrote it.
    std::optional<std::string> text;
    /// If a step added to a file of which only the kept form is known: that form, and then what was added.
    std::string script;
    /// For a wheel that a step downloaded, that wheel. For the METADATA of an installed one, its files.
    PackageFile package;
    Strings installed_paths;
};

/// A filesystem that steps change. Copies share their nodes, and what is known of each file's origin.
class StageFiles {
public:
    explicit StageFiles(const KeepRules& keep) : keep_(&keep) {}

    FileTree tree;

    const KeepRules& keep() const { return *keep_; }
    /// Directories that are links in the tree stay links, as they do when a package is unpacked.
    void add(std::vector<LayerEntry> entries);
    void remove(const Strings& paths);
    void make_directory(const std::string& path, Access access);
    void link(const std::string& path, const std::string& target);
    /// Writes through a link, and keeps the mode of a file that exists.
    void write(const std::string& path, const std::string& text, Access access = {0644});
    void append(const std::string& path, const std::string& text, Access access = {0644});
    /// For a file whose reduced form is all that there is.
    void write_kept(const std::string& path, std::string kept_text, FileOrigin origin = {});
    /// For a file of which only the origin is known.
    void put_unread(const std::string& path, FileOrigin origin, std::uint64_t size, Access access = {0644});
    /// `node` and all beneath it, as entries at `path`.
    static void list(const Node& node, const std::string& path, std::vector<LayerEntry>& entries);

    /// A body like `body`, which may be null, by which the origin is found wherever the file is copied.
    std::shared_ptr<const FileBody> with_origin(const std::shared_ptr<const FileBody>& body, FileOrigin origin);
    const FileOrigin* origin_of(const std::string& path) const;
    /// The whole text of a file, if that is known.
    std::optional<std::string> read(const std::string& path) const;

    /// As much of a script's text as is known. It may have the shell's marks.
    std::string script_at(const std::string& path) const;

    /// The layer that turns `earlier` into this tree.
    LayerFacts changes_since(const FileTree& earlier) const;

private:
    using Origins = std::map<std::shared_ptr<const FileBody>, FileOrigin>;

    const KeepRules* keep_;
    std::shared_ptr<Origins> origins_ = std::make_shared<Origins>();
};

}  // namespace imgcheck
