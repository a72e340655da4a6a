#pragma once

#include "cuda/driver.hpp"
#include "cuda/followers.hpp"
#include "rules/rule.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/shell.hpp"

// The violation for a fault, and the sentences that several rules need.
namespace imgcheck {

/// A violation with the reach and the conditions of this program.
Violation violation_for(const Program& program, std::string message);

/// A violation about faults of one program, worded "PROGRAM `what`, so CONSEQUENCE". `shows_intent` says that the image
/// means to have the feature that the first fault costs.
Violation violation_for(const Container& container, const std::vector<Fault>& faults, std::string_view what,
                        bool shows_intent = false);

/// Where the value of a variable picked the file that fails, the variable is the cause. An empty name changes nothing.
void blame_variable(const Program& program, const std::string& name, Violation& violation);

/// The layer that installed it, or -1.
int layer_of(const Container& container, const Program& program);

Strings libraries_of(const std::vector<Fault>& faults);
/// "main.py → cv2 → libGL.so.1", for a name that `requester` needs in this attempt.
std::string chain_to(const Resolution& resolution, int attempt, int requester, const std::string& name, bool by_dlopen);
/// "searched LD_LIBRARY_PATH (4 directories, 3 absent), ld.so.cache, system directories".
std::string searched_note(const Container& container, const Fault& fault);
/// "/path wins through LD_LIBRARY_PATH (layer 2: …)".
std::string winner_note(const Container& container, const Resolution& resolution, const LoadedObject& winner);
/// Whether LD_LIBRARY_PATH names a directory for this library's component, such as extras/CUPTI/lib64.
bool path_names_component(const Container& container, const std::string& library);

}  // namespace imgcheck
