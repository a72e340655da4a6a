#pragma once

#include "cuda/driver.hpp"
#include "cuda/followers.hpp"
#include "rules/rule.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/shell.hpp"

// What rules share: the verdict on a fault, and the sentences and remedies that several of them need.
namespace imgcheck {

/// An error for what the image is there to run, and a warning for the rest.
Severity severity_for(const Program& program);

/// A finding about a program. The message goes on with the program's condition, if it has one.
Finding finding_for(const Program& program, std::string message);

/// A finding about faults of one program, worded "PROGRAM `what`, so CONSEQUENCE". `shows_intent` says that the image
/// means to have the feature that the first fault costs.
Finding finding_for(const Context& context, const std::vector<Fault>& faults, std::string_view what,
                    bool shows_intent = false);

Strings libraries_of(const std::vector<Fault>& faults);
std::string chain_to(const Resolution& resolution, int requester, const std::string& name, bool by_dlopen);
/// "searched LD_LIBRARY_PATH (4 directories, 3 absent), ld.so.cache, system directories".
std::string searched_note(const Context& context, const Fault& fault);
/// "/path wins through LD_LIBRARY_PATH (layer 2: …)".
std::string winner_note(const Context& context, const Resolution& resolution, const LoadedObject& winner);
/// Whether LD_LIBRARY_PATH names a directory for this library's component, such as extras/CUPTI/lib64.
bool path_names_component(const Context& context, const std::string& library);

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
