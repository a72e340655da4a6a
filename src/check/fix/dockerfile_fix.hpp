#pragma once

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
DockerfileFix fix_dockerfile(const Build& build, const Image& image, const NetChanges& changes, const Findings& fixed,
                             const Strings& commands);

/// Mends what the text alone shows. Each note is one thing that was mended, or was left and why.
DockerfileFix mend_dockerfile_text(Build build);

}  // namespace imgcheck
