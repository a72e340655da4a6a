#pragma once

#include "launchers/python_line.hpp"

// Which commands bring new files, for a script and for a Python program alike. Words may have the shell's marks.
namespace imgcheck {

enum class Installer : std::uint8_t { none, python, conda, system };

/// The kind of packages that a command installs.
Installer installer_of(const Strings& command);
/// A tool that fetches, unpacks or compiles files.
bool makes_files(std::string_view name);
/// Whether a word after the first is one of these.
bool has_verb(const Strings& command, std::initializer_list<std::string_view> verbs);

}  // namespace imgcheck
