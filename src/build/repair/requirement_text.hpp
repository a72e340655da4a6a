#pragma once

#include "packages/wheel_platform.hpp"

// Edits of requirements, and of the bytes of a requirements file.
namespace imgcheck {

/// The user's requirement with the bounds and extras of `wanted` too, and under its name.
Requirement narrowed_by(Requirement own, const Requirement& wanted);

/// The file with each line narrowed that asks for the project `name` on this platform. Nothing if no line does.
std::optional<std::string> with_narrowed_line(std::string_view file, const std::string& name, const Requirement& wanted,
                                              const WheelPlatform& platform);
std::string with_added_line(std::string_view file, const std::string& line);

}  // namespace imgcheck
