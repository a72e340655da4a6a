#pragma once

#include "dockerfile/variable_editor.hpp"
#include "fix/provenance.hpp"
#include "fix/solver.hpp"

namespace imgcheck {

struct DockerfileFix {
    std::string source;
    /// What the user should know about the edit.
    Strings notes;
    /// Some change could not be written.
    bool is_partial = false;
    /// None was, because one of them would have changed something else too. A note says what.
    bool is_refused = false;
};

/// Writes a plan into the Dockerfile that made `image`. `commands` become RUN lines. Fails, with nothing changed, if
/// the file cannot have produced the image's variables.
DockerfileFix fix_dockerfile(const Build& build, const Image& image, const BaseImage& base, const NetChanges& changes,
                             const Findings& fixed, const Strings& commands = {});

/// After the step that brings the files, so that the cache of the steps before it holds and all later ones see the fix.
std::size_t place_for_fix(const Build& build, const Image& image, const Findings& fixed);
/// After the target's last step that makes files.
std::size_t place_for_installs(const Build& build);
/// Runs the intent's commands as root, after the instruction at `position` or as soon after it as can be.
VariableEdit with_root_steps(const Build& build, const BaseImage& base, std::size_t position, const Intent& intent);

/// Mends what the text alone shows. Each note is one thing that was mended, or was left and why.
DockerfileFix mend_dockerfile_text(Build build);

}  // namespace imgcheck
