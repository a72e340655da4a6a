#pragma once

#include "rules/rule.hpp"

// Remedies that take a build, worded for the installers that the image has.
namespace imgcheck {

/// With fresh lists, which it removes again.
std::string apt_install_command(const std::string& names);

/// Adds a remedy to the violation, unless there are no changes.
void propose(const Container& container, const Program& program, const Changes& changes, Violation& violation);
void propose(const Container& container, const Python& python, const Changes& changes, Violation& violation);
/// Adds those that look for another build of the program's own package: from another index, or in another release.
void propose_other_build(const Container& container, const Program& program, Violation& violation);

/// Adds to the violation's help the packages that supply what is missing, and to its remedies the ways to install them.
/// Each of those starts with `first`.
void advise_install(const Container& container, const Program& program, const std::vector<Suppliers>& suppliers,
                    Violation& violation, const Changes& first = {});
/// The same for the libraries that faults are about.
void advise_install(const Container& container, const std::vector<Fault>& faults, Violation& violation,
                    const Changes& first = {});

}  // namespace imgcheck
