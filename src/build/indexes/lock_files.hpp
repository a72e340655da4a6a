#pragma once

#include "indexes/package_file.hpp"
#include "packages/wheel_platform.hpp"
#include "support/json.hpp"

namespace imgcheck {

/// Which parts of a project are installed.
struct LockSelection {
    /// `*` stands for all, here and in `groups`.
    Strings extras;
    Strings groups;
    Strings excluded_groups;
    /// False for the groups alone.
    bool has_dependencies = true;
    /// Members of a workspace, or `*`. Empty for the project at the root.
    Strings members;
};

struct LockedProject {
    std::string name;
    /// Relative to the lock file.
    std::string directory;
    bool is_editable = false;
};

struct Locked {
    /// A relative path is so to the lock file. What has no wheel that fits is here as its source.
    PackageFiles files;
    std::vector<LockedProject> projects;
};

/// These fail where the installer would, as for a package with neither a fitting wheel nor a source.
Locked read_uv_lock(const Json& lock, const WheelPlatform& platform, const LockSelection& selection);
Locked read_pylock(const Json& lock, const WheelPlatform& platform, const LockSelection& selection);
/// The pins that poetry.lock has for these requirements and for all that they need.
Requirements read_poetry_lock(const Json& lock, const Requirements& wanted, const WheelPlatform& platform);

/// The first of a project's requirements that no package of its uv.lock or poetry.lock meets, or nothing.
std::string unlocked_dependency(const Json& lock, const Requirements& stated, const WheelPlatform& platform);

}  // namespace imgcheck
