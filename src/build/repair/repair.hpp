#pragma once

#include "preview/preview.hpp"
#include "repair/package_plan.hpp"
#include "rules/finding.hpp"

namespace imgcheck {

struct RepairRequest {
    ScanOptions scan;
    PreviewOptions preview;
    std::function<void(const std::string&)> log;
    bool edits_only_dockerfile = false;
    /// For a Dockerfile that is generated. It takes the place of editing, and no variables are written.
    std::function<std::string(const PackagePlan&)> dockerfile_for;
    /// The container of a manifest that the image is judged as, or null.
    const DeployedContainer* deployed = nullptr;
};

struct Repair {
    PackagePlan plan;
    /// As they were, if nothing could be proved.
    EditedFiles files;

    /// The plan takes a change of LD_LIBRARY_PATH too.
    bool changes_library_path = false;
    /// The preview of the unchanged files, and that of `files`.
    Image before;
    Image after;
    /// Findings of the former, and of the latter.
    Findings fixed;
    Findings remaining;
    /// The keys of the findings for which a cure was sought.
    Strings tried;
    Strings notes;
};

/// Changes packages, variables and links until a preview shows no fault that can be cured. Nothing is written. Fails if
/// the unchanged files cannot be previewed, or if a fault remains and the network failed.
Repair repair_packages(const RepairRequest& request);

}  // namespace imgcheck
