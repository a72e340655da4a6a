#pragma once

#include <map>

#include "packages/requirement.hpp"

namespace imgcheck {

/// A requirement to add, or to narrow where the user has it.
struct WheelEdit {
    Requirement wanted;
    /// The interpreter that it is for.
    std::string python;
    /// The project that needs it, if one is known. A new requirement goes where that is installed.
    std::string needed_by;
    /// The project whose place it takes.
    std::string replaces;
};

/// Changes of packages, wherever they are to be written.
struct PackagePlan {
    std::vector<WheelEdit> wheels;
    /// By project, the index to take it from.
    std::map<std::string, std::string> indexes;
    Strings system_packages;
    /// Each is a RUN step.
    Strings commands;

    /// It takes the place of an earlier edit of the same project.
    void add(WheelEdit edit) {
        for (WheelEdit& known : wheels) {
            if (known.wanted.name != edit.wanted.name || known.python != edit.python) continue;
            known.wanted.specifier = std::move(edit.wanted.specifier);
            return;
        }
        wheels.push_back(std::move(edit));
    }
};

/// The user's files with a plan written into them.
struct EditedFiles {
    std::string dockerfile;
    /// The whole new content of each requirements file that changes, by its path on this machine.
    std::map<std::string, std::string> requirements;
    /// What those held when they were read.
    std::map<std::string, std::string> old_requirements;
    /// A line for each change.
    Strings changes;
    /// For each project that only the user may change, how or why. If there is any, the files only show what would come
    /// of the change, and must not be written.
    std::map<std::string, std::string> obstacles;
};

}  // namespace imgcheck
