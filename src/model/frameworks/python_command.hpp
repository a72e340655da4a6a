#pragma once

#include "cuda/inventory.hpp"
#include "start/start.hpp"

namespace imgcheck {

/// A Python process that a start runs, and what it imports.
struct PythonCommand {
    Python python;
    Invocation invocation;
    /// Owned by the inventory.
    const ImportGraph* imports = nullptr;
    /// It is the main command.
    bool is_main = false;

    /// The module of this name, or null. A package counts only by its own `__init__`.
    const ImportedModule* module_named(std::string_view name) const;
    /// The first module in this file or directory that is always imported, or null.
    const ImportedModule* certain_module_in(const std::string& path) const;

    /// Whether its own code loads a library that may be one of NVIDIA's, or starts itself again with other variables.
    bool preloads_by_hand() const;
};

/// In the order in which they run.
std::vector<PythonCommand> find_python_commands(const FileTree& tree, const Inventory& inventory, const Start& start,
                                                const Launchers& launchers);

/// Whether a watched function opens a library.
bool opens_library(const WatchedCall& call);
/// Whether it has cuda-pathfinder find and open one, by a short name such as "nvrtc".
bool asks_pathfinder(const WatchedCall& call);

}  // namespace imgcheck
