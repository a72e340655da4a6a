#pragma once

#include "rules/rule.hpp"

// Cures that cannot be simulated, worded for the installers that the image has.
namespace imgcheck {

/// One shell command, or nothing if the image has no installer for some step.
std::string command_for(const Container& container, const Program& program, const Actions& actions);

/// The command that installs wheels for this Python, with an installer that the image has or first gets. Nothing if
/// there is none. `kind` is one of those for wheels.
std::string install_command(const Container& container, const Python& python, const Strings& wheels,
                            Action::Kind kind = Action::Kind::install_wheels);

/// Adds to the violation's help the packages that supply what is missing, and returns the way to install them that
/// suits the image.
Actions advise_install(const Container& container, const Program& program, const std::vector<Suppliers>& suppliers,
                       Violation& violation);
/// The same for the libraries that faults are about.
Actions advise_install(const Container& container, const std::vector<Fault>& faults, Violation& violation);

}  // namespace imgcheck
