#pragma once

// The changes and commands that rules propose.

#include "rules/rule.hpp"

namespace imgcheck {

/// Sets the finding's help and command to install these packages in the way that suits the image.
void advise_install(const Context& context, const Program& program, const std::vector<Suppliers>& suppliers,
                    Finding& finding);
/// The same for the libraries that faults are about.
void advise_install(const Context& context, const std::vector<Fault>& faults, Finding& finding);
/// `pip ARGUMENTS` for the program's own Python.
std::string pip_command(const Context& context, const Program& program, const std::string& arguments);

/// Ways to make these files win: their directories on the path, or links to just them.
std::vector<Remedy> ways_to_reach(const Context& context,
                                  const std::vector<std::pair<std::string, std::string>>& names_and_files);
/// Taking the directory that `winner` came from off the path, if it came that way.
std::vector<Remedy> ways_to_drop(const Context& context, const LoadedObject& winner);

}  // namespace imgcheck
