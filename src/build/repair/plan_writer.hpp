#pragma once

#include "preview/preview.hpp"
#include "repair/package_plan.hpp"

namespace imgcheck {

/// The call that decides which release of the project this interpreter gets, or would if it were asked to. Null if the
/// build has none.
const InstallCall* call_for(const InstallCalls& calls, const WheelEdit& edit);
/// The user's requirement that allows one release of the project only, in the environment of `beside`. Or null.
const Requirement* exact_pin_of(const InstallCalls& calls, const std::string& project, const InstallCall& beside);
/// The index of the call that is named for one kind of build, as `…/whl/cpu` and `…/whl/cu128` are, or nothing.
std::string build_index_of(const InstallCall& call);

/// Writes a plan into copies of the files. `before` is the preview of `build`. Fails if a change has no place.
EditedFiles write_plan(const PackagePlan& plan, const Build& build, const PreviewedBuild& before,
                       bool edits_only_dockerfile);

}  // namespace imgcheck
