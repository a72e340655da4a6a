#pragma once

#include <span>

#include "tree/file_tree.hpp"

namespace imgcheck {

/// Profilers and debuggers, whose private libraries are no installation but can still supply a missing file.
bool is_tool_path(std::string_view path);

using ElfFile = std::pair<std::string, const ElfFacts*>;

/// The things in an image that later steps look for, found in one walk.
struct Catalog {
    explicit Catalog(const FileTree& tree);

    /// Files and links with `.so` in their name, by that name.
    std::multimap<std::string, std::string, std::less<>> libraries;
    /// The same in installers' caches and build trees, which hold no installation, workload or fix candidate.
    std::multimap<std::string, std::string, std::less<>> scratch_libraries;
    /// Every ELF file, with what was read of it, in the order of the walk.
    std::vector<ElfFile> elf_files;
    /// Files and links named like `bin/python3`.
    Strings interpreters;
    /// `ptxas`, `nvcc` and `libdevice.10.bc`.
    Strings compiler_files;
    Strings package_records;
    Strings julia_depots;

    /// The paths of the libraries whose names match a pattern that starts with plain text.
    Strings libraries_like(std::string_view pattern) const;
    std::span<const ElfFile> elf_files_in(const std::string& directory) const;
};

}  // namespace imgcheck
