#pragma once

#include "python/import_run.hpp"

namespace imgcheck {

/// An installed tool, as a command runs it.
struct ToolRun {
    std::string name;
    /// One that is not known is empty.
    Strings arguments;
    Environment environment;
    std::string directory;
};

/// Runs the application that the tool is told to run: as its description says, or else by the conventions that
/// launchers share. Where a launcher's application cannot be told, the run gives up.
void follow_launch(ImportRun& run, const FileTree& tree, const ToolRun& tool, const Launchers& launchers);

}  // namespace imgcheck
