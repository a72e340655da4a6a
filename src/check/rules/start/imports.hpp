#pragma once

#include "rules/wording.hpp"

// What the rules about Python's imports share.
namespace imgcheck {

/// With the reach, the conditions and the moment of a fault that the command meets at this tick.
Violation violation_for(const PythonCommand& command, std::size_t tick, std::string message);

/// The same for a fault, with its chain and line. Nothing if the command may well get past it.
std::optional<Violation> violation_for(const Container& container, const PythonCommand& command,
                                       const ImportFault& fault);

/// The wheel that installed a module, or null.
const Distribution* wheel_of(const Container& container, const ImportedModule& module);
/// "gradio 4.19.2", or for the application's own code "main.py".
std::string owner_title(const Container& container, const ImportedModule& module);
/// What a wheel requires of another in this Python, without extras. Null if it does not.
const Requirement* requirement_on(const Container& container, const Python& python, const Distribution& wheel,
                                  std::string_view name);
/// Says what `user` declares of `other` and which layers installed them, and suggests the change.
void explain_versions(const Container& container, const Python& python, const Distribution* user,
                      const Distribution* other, Violation& violation);

enum class NumpyBuild : std::uint8_t {
    fits,
    raises_import_error,
    raises_value_error,
};

/// What importing this compiled module does under the NumPy that is installed.
NumpyBuild numpy_build_of(const Container& container, const Python& python, const std::string& path);

/// Whether a compiled module that starts within these ticks raises ImportError, which would lead to a handler.
bool fails_to_load_between(const Container& container, const PythonCommand& command, std::size_t first,
                           std::size_t last);

}  // namespace imgcheck
