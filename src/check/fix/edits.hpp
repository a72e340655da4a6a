#pragma once

#include "analysis/container.hpp"
#include "rules/finding.hpp"

namespace imgcheck {

/// The variant as it would be after these edits.
ImageVariant with_edits(const ImageVariant& variant, const Changes& edits);

/// Whether a fix may make this edit at all. It never adds stubs, a compat driver, or an entry that the loader would
/// split or expand, and never removes the directories in which GKE mounts the driver.
bool is_permitted(const ImageVariant& variant, const Change& edit);

/// The net effect of some edits.
struct NetChanges {
    struct Variable {
        std::string name;
        std::string old_value;
        /// Nothing if it is removed.
        std::optional<std::string> value;
    };

    std::vector<Variable> variables;
    /// From the name in `link_directory` to the file.
    std::map<std::string, std::string> links;

    NetChanges() = default;
    NetChanges(const ImageVariant& variant, const Changes& edits);
    bool empty() const { return variables.empty() && links.empty(); }

    /// A shell command that makes the links, or nothing.
    std::string link_command() const;
    /// RUN and ENV lines to add at the end of a Dockerfile.
    Strings dockerfile_lines() const;
};

}  // namespace imgcheck
