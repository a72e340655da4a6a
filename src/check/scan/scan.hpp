#pragma once

#include "deployment/deployment.hpp"
#include "fix/provenance.hpp"
#include "report/report.hpp"
#include "rules/analyzer.hpp"
#include "scan/policy.hpp"

namespace imgcheck {

struct ScanOptions {
    SourceOptions source;
    Policy policy;
    /// NAME=VALUE pairs that override the image's.
    Strings variables;
    std::optional<std::string> entrypoint;
    std::optional<std::string> user;
    std::optional<std::string> working_directory;
    bool is_read_only = false;
    /// Even under a runtime that makes the root read-only.
    bool is_writable = false;
    /// With a path, findings point into that file.
    DockerfileChoice dockerfile;
    /// The targets are part of a longer list, so even a single one is reported and not thrown if it cannot be read.
    bool is_batch = false;
    std::vector<Mount> mounts;
    /// If there are any, each image is judged on these and not on the policy's host.
    Pools pools;
    /// No `--pool` has narrowed them.
    bool has_every_pool = true;
    /// If there are any, each image is judged as those of these that it stands for.
    DeployedContainers deployment;
    /// The targets are the images that `deployment` names.
    bool scans_named_images = false;
};

/// An image, and all that is known about it. The members refer to each other.
class Scan {
public:
    /// `as` must outlive the scan.
    Scan(Image loaded, const ScanOptions& options, const DeployedContainer* as = nullptr);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;

    const Image image;
    const Inventory inventory;
    const Settings settings;
    /// The container of a manifest that it is judged as, or null.
    const DeployedContainer* const deployed;
    /// Every pool, with a status for those that are not in `settings`.
    const std::vector<ReportedPool> pools;

private:
    struct Subject;

    Scan(Subject subject, const DeployedContainer* as);

    Binder binder_;

public:
    const ImageVariant variant;
    const Analysis analysis;

    const Container& container() const { return *analysis.container; }
};

/// The value of a flag: words with a shell's quotes, or a JSON array.
Strings command_in(const std::string& text, std::string_view flag);

/// The target as a report may name it.
std::string shown_target(const std::string& target);

/// A whole report. If there are several targets, one that cannot be read gets an error and the rest go on.
Report scan_targets(const Strings& targets, const ScanOptions& options);

}  // namespace imgcheck
