#pragma once

#include "layer/keep_rules.hpp"
#include "loader/ld_cache.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {

/// The files of a container as it starts, and the loader's cache of them.
struct System {
    FileTree tree;
    LdCache cache;

    /// With the cache that the tree itself holds.
    static System as_shipped(FileTree tree);

    /// Does what `ldconfig` does: links each library's soname to its newest file, and rebuilds the cache.
    void run_ldconfig(std::uint16_t machine, const Strings& first_directories = {});
};

/// The directories that are built into this distribution's loader.
Strings default_directories(const FileTree& tree, std::uint16_t machine);

/// The directories that /etc/ld.so.conf names, in order.
Strings configured_directories(const FileTree& tree);

/// What is kept of the loader's cache and configuration.
TextKinds loader_text_kinds();

/// The ELF machine for an OCI architecture.
std::uint16_t machine_of_architecture(std::string_view architecture);
/// "arm64", or "another processor".
std::string_view processor_of(const ElfFacts& elf);

}  // namespace imgcheck
