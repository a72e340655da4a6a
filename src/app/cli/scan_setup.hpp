#pragma once

// What the shared options become.

#include "cli/command.hpp"
#include "cli/progress_bar.hpp"
#include "scan/scan.hpp"

namespace imgcheck {

/// The options of a scan, with the cache and progress bar that they refer to.
class ScanSetup {
public:
    explicit ScanSetup(const Arguments& arguments);

    /// Reads the image, and leaves the terminal clean.
    Image load(const std::string& target);

    const Descriptions descriptions;
    LayerCache cache;
    ProgressBar progress;
    ScanOptions options;
};

LayerCache cache_from(const Arguments& arguments, const std::string& signature = {});
/// Takes the mounts and the pools of `surroundings_options`.
void add_surroundings(const Arguments& arguments, ScanOptions& options);
/// Only the mounts.
void add_mounts(const Arguments& arguments, ScanOptions& options);
/// These flags again, for an imgcheck that runs in a container.
Strings forwarded(const Arguments& arguments, const Strings& flags);
/// The configuration file in use, or nothing.
std::string config_path(const Arguments& arguments);

/// Where the user's own descriptions of frameworks would be.
std::string description_directory(const Arguments& arguments);

}  // namespace imgcheck
