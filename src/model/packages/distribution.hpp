#pragma once

#include <deque>
#include <span>

#include "packages/requirement.hpp"
#include "support/version.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {

enum class Manager : std::uint8_t { pip, conda, dpkg, rpm, apk };

std::string_view manager_name(Manager manager);

struct OwnedFile {
    /// With the links in its directory followed.
    std::string path;
    /// 0 if it is not recorded.
    std::uint64_t size = 0;
};

/// What pip, uv, conda or the system's package manager installed under one name.
struct Distribution {
    Manager manager = Manager::pip;
    /// For pip, as `project_name` gives it.
    std::string name;
    std::string version;
    /// conda's build string.
    std::string build;
    /// The site-packages directory, the conda prefix, or "/".
    std::string root;
    int layer = 0;
    Requirements requirements;
    /// Its libraries and programs.
    std::vector<OwnedFile> binaries;
    /// For pip, all of RECORD but bytecode, relative to `root` and in order of name. They are views of the tree's text.
    std::vector<std::string_view> files;

    /// Those of `files` that start with this.
    std::span<const std::string_view> files_from(std::string_view start) const;
    /// The lowest version that it accepts of the first dependency whose name matches the pattern.
    Version lowest_accepted(std::string_view pattern) const;
    std::string title() const { return name + " " + version; }
};

/// The start of `path` up to its last folder that is named site-packages or dist-packages, or nothing.
std::string site_directory_of(std::string_view path);
/// What follows that folder, or nothing.
std::string_view path_in_site(std::string_view path);

/// All that is installed in an image.
class Distributions {
public:
    /// `records` are the paths of `*.dist-info`, `*.egg-info` and `conda-meta` directories. `tree` must outlive it.
    Distributions(const FileTree& tree, const Strings& records);
    Distributions(const Distributions&) = delete;
    Distributions& operator=(const Distributions&) = delete;

    const std::deque<Distribution>& all() const { return all_; }
    /// The packages that list this file, oldest first.
    std::vector<const Distribution*> owners(const std::string& real_path) const;
    /// The owner whose copy is the one on disk, or null.
    const Distribution* owner(const Lookup& file) const;
    /// The newest package in one of `roots` whose name matches the pattern, or null.
    const Distribution* find(const Strings& roots, std::string_view pattern) const;
    /// The wheels that installed something at or under the first name of this path beneath their root.
    std::vector<const Distribution*> wheels_around(std::string_view path) const;
    /// The wheel whose RECORD lists this very path, or null.
    const Distribution* wheel_listing(std::string_view path) const;

private:
    void read(const FileTree& tree, std::string_view text, const Distribution& blank);
    void add_record(const FileTree& tree, std::string_view text, Distribution& wheel);
    static void add_lines(const FileTree& tree, std::string_view text, Distribution& package);

    std::deque<Distribution> all_;
    std::multimap<std::string, std::pair<const Distribution*, std::uint64_t>> owners_;
    /// By the whole path of each file and folder right beneath a root.
    std::map<std::string, std::vector<const Distribution*>, std::less<>> by_top_name_;
};

}  // namespace imgcheck
