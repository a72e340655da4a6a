#pragma once

#include "preview/install_call.hpp"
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
    /// What to read in place of some files of the context, by their paths on this machine.
    Variables replaced_files;
};

/// The image that a build would make, and what was learnt on the way.
struct PreviewedBuild {
    Image image;
    BaseImage base;
    /// In the order in which they were followed.
    InstallCalls installs;
    Strings apt_sources;
    /// With the credentials and the trusted hosts that the steps gave it.
    std::shared_ptr<Fetcher> fetcher;
};

/// The build of the Dockerfile that `scan` names, for the platform that it names.
Build build_to_preview(const ScanOptions& scan);

/// Failures name the Dockerfile.
PreviewedBuild preview_build(const ScanOptions& scan, PreviewOptions options);
/// Fails if the step that installs the application could not be followed.
ImageReport report_on_preview(const Scan& scanned, const ScanOptions& scan);
ImageReport preview_image(const ScanOptions& scan, PreviewOptions options);
ImageReport report_on_assembled(Image built, const ScanOptions& scan, const DeployedContainer* as = nullptr);

}  // namespace imgcheck
