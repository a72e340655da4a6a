#pragma once

#include "scan/scan.hpp"

namespace imgcheck {

struct PreviewOptions {
    std::string context = ".";
    /// What to read in place of an image that the Dockerfile names. The empty name stands for the target's base.
    Variables images;
    /// What stands for PyPI, and then the indexes besides it, where a step names none.
    Strings indexes{"https://pypi.org/simple"};
    /// The content of the build's secrets, by ID.
    Variables secrets;
};

/// The build of the Dockerfile that `scan` names, for the platform that it names.
Build build_to_preview(const ScanOptions& scan);

/// The image that the build would make. Failures name the Dockerfile.
Image assemble_image(const ScanOptions& scan, PreviewOptions options);
ImageReport report_on_assembled(Image built, const ScanOptions& scan, const DeployedContainer* as = nullptr);
/// Both.
ImageReport preview_image(const ScanOptions& scan, PreviewOptions options);

}  // namespace imgcheck
