#pragma once

#include "python/python.hpp"

namespace imgcheck {

struct FoundModule {
    enum class Kind : std::uint8_t { none, source, bytecode, extension, built_in, namespace_package };
    Kind kind = Kind::none;
    std::string path;
    /// A package's __path__.
    Strings locations;
    /// An extension module of the name that was built for another Python.
    std::string other_build;

    explicit operator bool() const { return kind != Kind::none; }
};

constexpr std::size_t longest_module_name = 512;

/// What a name that may start with dots means in the module `importer`. Empty if it leads above the top.
std::string absolute_module_name(std::string_view importer, bool is_package, std::string_view name);
/// Empty if the file is no source.
std::string_view outline_at(const FileTree& tree, const std::string& path);

/// Finds the file of a module, as the finders of CPython and of setuptools' editable installs do.
class ModuleFinder {
public:
    /// `first` come before the standard library, and `sites` after it.
    ModuleFinder(const FileTree& tree, const Python& python, const Strings& first, const Strings& sites);

    FoundModule find_top(std::string_view name) const;
    FoundModule find_in(const Strings& directories, std::string_view name) const;
    /// Where an editable install maps this dotted name, if one does.
    FoundModule find_mapped(std::string_view name) const;
    /// The package's directories in all of sys.path, for one that extends its __path__.
    Strings portions_of(std::string_view package) const;
    void add_directory(const std::string& directory, bool in_front);

    /// Whether sys.path holds more than can be seen, such as an archive.
    bool has_blind_spot() const { return has_blind_spot_; }
    /// The first directory of sys.path that is absent or empty, and so may be mounted.
    const std::string& mount_point() const { return mount_point_; }
    /// Whether a top-level module that has no file may be compiled into the interpreter all the same.
    bool may_be_built_in(std::string_view name) const;
    /// Whether the image holds a module of this name anywhere but at the top of a site-packages directory.
    bool exists_elsewhere(std::string_view name);
    /// The modules that the .pth files import at start-up.
    const Strings& startup_modules() const { return startup_modules_; }
    bool is_standard(const std::string& path) const;
    bool is_library(const std::string& path) const { return has(path, "-packages/") || is_standard(path); }

private:
    FoundModule find_file(const std::string& directory, const Node& node, std::string_view name) const;
    bool exports_module(std::string_view name) const;
    void note_gap(const std::string& directory);
    void read_site(const std::string& directory);

    const FileTree& tree_;
    const Python& python_;
    Strings path_;
    /// The interpreter, and its libpython.
    std::vector<const ElfFacts*> binaries_;
    std::map<std::string, std::string, std::less<>> mapped_;
    Strings startup_modules_;
    std::vector<std::size_t> all_names_;
    std::string mount_point_;
    bool has_blind_spot_ = false;
};

}  // namespace imgcheck
