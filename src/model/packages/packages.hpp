#pragma once

#include <deque>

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

struct Package {
    Manager manager = Manager::pip;
    /// For pip, in lowercase with dashes.
    std::string name;
    std::string version;
    /// conda's build string.
    std::string build;
    /// The site-packages directory, the conda prefix, or "/".
    std::string root;
    int layer = 0;
    Strings requirements;
    /// Its libraries and programs.
    std::vector<OwnedFile> files;

    /// The lowest version that it accepts of the first dependency whose name matches the pattern.
    Version lowest_accepted(std::string_view pattern) const;
    std::string title() const { return name + " " + version; }
};

/// What pip, conda and the system's package manager installed.
class Packages {
public:
    /// `records` are the paths of `*.dist-info`, `*.egg-info` and `conda-meta` directories.
    Packages(const FileTree& tree, const Strings& records);
    Packages(const Packages&) = delete;
    Packages& operator=(const Packages&) = delete;

    const std::deque<Package>& all() const { return all_; }
    /// The packages that list this file, oldest first.
    std::vector<const Package*> owners(const std::string& real_path) const;
    /// The owner whose copy is the one on disk, or null.
    const Package* owner(const Lookup& file) const;
    /// The newest package in one of `roots` whose name matches the pattern, or null.
    const Package* find(const Strings& roots, std::string_view pattern) const;

private:
    void read(const FileTree& tree, std::string_view text, const Package& blank);
    static void add_lines(const FileTree& tree, std::string_view text, Package& package);

    std::deque<Package> all_;
    std::multimap<std::string, std::pair<const Package*, std::uint64_t>> owners_;
};

}  // namespace imgcheck
