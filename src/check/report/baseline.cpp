#include "report/baseline.hpp"

#include <functional>

#include "report/lineage.hpp"
#include "support/error.hpp"

namespace imgcheck {
namespace {

using Earlier = std::vector<const ImageReport*>;

/// Keeps those that pass the test, unless none does.
void prefer(Earlier& images, const auto& test) {
    if (std::ranges::any_of(images, test)) std::erase_if(images, std::not_fn(test));
}

/// Tags change with every build, so the same repository will do.
Earlier earlier_builds(const Report& baseline, const ImageReport& image) {
    const Lineage lineage = lineage_of(image.target);
    Earlier found;
    for (const ImageReport& old : baseline.images) {
        if (old.target == image.target || (!lineage.name.empty() && lineage_of(old.target) == lineage)) {
            found.push_back(&old);
        }
    }
    prefer(found, [&](const ImageReport* old) { return old->platform == image.platform; });
    prefer(found, [&](const ImageReport* old) { return old->deployment == image.deployment; });
    prefer(found, [&](const ImageReport* old) { return old->target == image.target; });
    prefer(found, [&](const ImageReport* old) { return has_same_host(*old, image); });
    return found;
}

/// A file's name does not say what it holds, so one image and a baseline of one are taken to belong together.
bool is_lone_pair(const Report& report, const Report& baseline) {
    if (report.images.size() != 1 || baseline.images.size() != 1) return false;
    if (!report.shards.empty() || !baseline.shards.empty()) return false;
    return !lineage_of(report.images.front().target).is_repository ||
           !lineage_of(baseline.images.front().target).is_repository;
}

/// An empty `pool` stands for any.
bool has_finding_in(const ImageReport& image, const ReportedFinding& finding, const std::string& pool) {
    return std::ranges::any_of(image.findings, [&](const ReportedFinding& old) {
        const auto was_known = [&](const std::string& library) { return contains(old.libraries, library); };
        return old.fingerprint == finding.fingerprint && old.severity >= finding.severity &&
               std::ranges::all_of(finding.libraries, was_known) &&
               (pool.empty() || old.pools.empty() || contains(old.pools, pool));
    });
}

bool has_finding(const ImageReport& image, const ReportedFinding& finding) {
    return std::ranges::all_of(finding.pools.empty() ? Strings{""} : finding.pools,
                               [&](const std::string& pool) { return has_finding_in(image, finding, pool); });
}

}  // namespace

Strings apply_baseline(Report& report, const Report& baseline) {
    Strings notes;
    for (ImageReport& image : report.images) {
        if (image.findings.empty()) continue;
        Earlier earlier = earlier_builds(baseline, image);
        if (earlier.empty() && is_lone_pair(report, baseline)) {
            earlier = {&baseline.images.front()};
            notes.push_back(fmt::format("{} is compared with the baseline's only image, {}", image.target,
                                        earlier.front()->target));
        } else if (earlier.empty()) {
            notes.push_back(
                fmt::format("the baseline has no earlier build of {}, so its findings count as new", image.target));
        }
        // Tags such as `train` and `serve` may be different images, and nothing says which one this succeeds.
        for (ReportedFinding& finding : image.findings) {
            const auto has_it = [&](const ImageReport* old) { return has_finding(*old, finding); };
            finding.baseline = !earlier.empty() && std::ranges::all_of(earlier, has_it);
        }
    }
    return notes;
}

}  // namespace imgcheck
