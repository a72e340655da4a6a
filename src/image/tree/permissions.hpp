#pragma once

#include "tree/file_tree.hpp"

namespace imgcheck {

/// Stands among a user's groups for one that is not known.
constexpr std::uint32_t any_group = UINT32_MAX;

/// Who a process runs as.
struct Identity {
    /// For people: a name, or else a number.
    std::string name = "root";
    std::uint32_t user = 0;
    /// The first is the primary group.
    std::vector<std::uint32_t> groups{0};
    /// False for a user that a script makes or chooses. Nothing is denied to such a user.
    bool is_known = true;

    bool operator==(const Identity&) const = default;
};

/// The bits of one digit of a file's mode.
enum class Permission : std::uint8_t { execute = 1, write = 2, read = 4 };

bool is_permitted(const Node& node, const Identity& who, Permission permission);

/// The first directory on the way to `path` that `who` may not enter, or else the file itself if it lacks the
/// permission. Empty if nothing is denied. The way is the kernel's, through every link.
std::string denied_path(const FileTree& tree, const std::string& path, const Identity& who, Permission permission);

}  // namespace imgcheck
