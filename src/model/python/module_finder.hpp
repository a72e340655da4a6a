#pragma once

#include "packages/distribution.hpp"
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
    /// `script_directory` and `first` come before the standard library, and `sites` after it.
    ModuleFinder(const FileTree& tree, const Distributions& packages, const Python& python,
                 const std::string& script_directory, const Strings& first, const Strings& sites);

    FoundModule find_top(std::string_view name) const;
    FoundModule find_in(const Strings& directories, std::string_view name) const;
    /// Where an editable install maps this dotted name, if one does.
    FoundModule find_mapped(std::string_view name) const;
    /// The package's directories in all of sys.path, for one that extends its __path__.
    Strings portions_of(std::string_view package) const;
    void add_directory(const std::string& directory, bool in_front);

    /// Every entry of sys.path in order, also those that the image lacks.
    const Strings& entries() const { return entries_; }
    /// The entry that stands for the script's directory or the working one, or nothing.
    const std::string& script_directory() const { return script_directory_; }
    /// An entry that is an archive, or nothing.
    const std::string& archive() const { return archive_; }
    /// Whether a line of code in a .pth file changes sys.path.
    bool has_computed_entries() const { return has_computed_entries_; }
    /// False for Python 2, and for one whose library is zipped, absent or moved.
    bool knows_standard_library() const { return knows_standard_library_; }
    /// The first directory of sys.path that is absent or empty, and so may be mounted.
    const std::string& mount_point() const { return mount_point_; }
    /// Whether a top-level module that has no file may be compiled into the interpreter all the same.
    bool may_be_built_in(std::string_view name) const;
    /// The wheel whose RECORD lists such a module in one of these directories, and that file.
    std::pair<const Distribution*, std::string> find_recorded(const Strings& directories, std::string_view name) const;
    /// The directories at or beneath `folder` from which this dotted name could be imported.
    Strings holders_of(const std::string& folder, std::string_view name);
    /// The modules that the .pth files import at start-up.
    const Strings& startup_modules() const { return startup_modules_; }
    bool is_standard(const std::string& path) const;
    /// Whether an installer put it there, or it lies where only installers put things.
    bool is_library(const std::string& path) const;
    const Distributions& packages() const { return packages_; }

private:
    FoundModule find_file(const std::string& directory, const Node& node, std::string_view name) const;
    bool exports_module(std::string_view name) const;
    void note_entry(const std::string& directory);
    void read_site(const std::string& directory);

    const FileTree& tree_;
    const Distributions& packages_;
    const Python& python_;
    Strings path_;
    /// The interpreter, and its libpython.
    std::vector<const ElfFacts*> binaries_;
    std::map<std::string, std::string, std::less<>> mapped_;
    Strings startup_modules_;
    /// By folder, the name of each module beneath it, with the index of its directory.
    struct Names {
        Strings directories;
        std::vector<std::pair<std::string_view, std::size_t>> modules;
    };
    std::map<std::string, Names> names_;
    Strings entries_;
    std::string mount_point_;
    std::string script_directory_;
    std::string archive_;
    bool has_computed_entries_ = false;
    bool has_distutils_ = false;
    bool knows_standard_library_;
};

}  // namespace imgcheck
