#pragma once

#include "indexes/package_reader.hpp"
#include "indexes/python_project.hpp"

namespace imgcheck {

/// Files in the dist-info of a wheel that was only predicted.
namespace wheel_marks {
/// Its build runs a compiler, so its packages are stand-ins.
constexpr const char* compiled = "IMGCHECK-COMPILED";
/// It may have more dependencies than it lists.
constexpr const char* needs_more = "IMGCHECK-NEEDS-MORE";
}  // namespace wheel_marks

/// The source of a package of which only the name is known. Any submodule or attribute may exist.
constexpr const char* stand_in_package = "__path__ = path()\nglobals().update(names())\ndef main(): pass\n";

/// The wheel that building a project would give, as far as its files show that. Nothing of it runs. The wheel of an
/// editable one points at the project's own folder.
LayerFacts wheel_of_project(const ProjectFiles& files, const KeepRules& keep, bool is_editable = false);
/// The same for the project in a folder of these files.
LayerFacts wheel_of_sources(const SourceFiles& sources, const std::string& folder, const KeepRules& keep);

}  // namespace imgcheck
