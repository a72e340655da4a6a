#pragma once

#include <map>

#include "deployment/mount.hpp"

namespace imgcheck {

enum class GpuRequest : std::uint8_t {
    made,
    absent,    // and nothing shows whether that is on purpose
    declined,  // it asks for none, is an init container, or runs beside containers of its image that ask for one
};

/// A variable whose value is not known, or not wholly.
struct UnknownVariable {
    /// With `unknown_text` for the parts that are not.
    std::string value;
    /// "the Secret `tokens`".
    std::string source;
};

/// Something that may set any variable whose name starts with `prefix`.
struct UnreadVariables {
    std::string source;
    std::string prefix;
};

/// What is known of the way in which a container is run, besides what changes the image's own settings.
struct Circumstances {
    /// No mount is there but those that were named.
    bool has_all_mounts = false;
    /// The mounts whose content is in the tree.
    std::vector<Mount> read_mounts;
    std::map<std::string, UnknownVariable> unknown_variables;
    std::vector<UnreadVariables> unread_variables;
    /// The variables that those cannot change.
    Strings final_variables;
    /// As `runAsNonRoot`.
    bool refuses_root = false;
    /// As OCI names them. If there are any, it runs only on hosts with one of these.
    Strings architectures;
    GpuRequest gpu_request = GpuRequest::made;
    /// A manifest says how it starts, so other ways do not matter.
    bool is_start_given = false;
    /// The user has said who runs it, or in which directory, so that holds even where the image's own is ignored.
    bool is_user_given = false;
    bool is_directory_given = false;
    /// There are pools, and its node selector admits none of them.
    bool is_unschedulable = false;
    /// What of its manifest could not be applied.
    Strings skipped;

    /// Those of its variables and of its manifest.
    Unknowns unknowns() const;
};

}  // namespace imgcheck
