#pragma once

#include "analysis/container.hpp"

// What to do in Python so that a program loads its libraries. It comes from the import graph and from the descriptions,
// and never from what the scan expects the loader to do.
namespace imgcheck {

/// An import, or else the opening of the first of some files that can be opened.
struct PythonStep {
    enum class Need : std::uint8_t {
        certain,
        guarded,  // the program carries on without it
        guessed,  // nothing shows that the program does this
    };

    std::string module;
    Strings files;
    /// The library that would open the files, whose RPATH counts.
    std::string requester;
    Need need = Need::certain;
    /// A name that is taken from the module.
    std::string attribute;
    /// If there are any, the module is a part of the application. It is looked for in these, and not run.
    Strings folders;
};

using PythonSteps = std::vector<PythonStep>;

/// The command that an application stands for, or null.
const PythonCommand* command_of(const Container& container, const Program& application);

/// Whether the application's own code does more than import before its last import. An import may rely on that.
bool prepares_imports(const FileTree& tree, const PythonCommand& command);

/// For an application, the modules of other packages that its own code imports, in order. That code is not run.
PythonSteps steps_of(const Container& container, const Program& program);

/// Whether importing `program` begins by importing `framework`, so that a process which has that will do.
bool starts_from(const Container& container, const Program& program, const Program& framework);

}  // namespace imgcheck
