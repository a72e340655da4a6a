#include "report/report.hpp"

#include <functional>

namespace imgcheck {

Verdict verdict_of(const ImageReport& image) {
    if (image.error) return Verdict::unproven;
    if (count_of(image.findings, Severity::error) > 0) return Verdict::failed;
    return image.unproven.empty() ? Verdict::passed : Verdict::unproven;
}

std::string_view verdict_name(Verdict verdict) {
    if (verdict == Verdict::passed) return "passed";
    return verdict == Verdict::failed ? "failed" : "unproven";
}

void withhold_pool_passes(ImageReport& image) {
    for (ReportedPool& pool : image.pools) {
        if (image.unproven.empty() || pool.status != PoolStatus::passed) continue;
        pool.status = PoolStatus::unknown;
        pool.reason = unproven_start;
    }
}

std::string_view status_name(Status status) {
    if (status == Status::passed) return "passed";
    return status == Status::failed ? "failed" : "skipped";
}

bool Validation::has_failed() const { return std::ranges::any_of(stages, &ReportedStage::fails_run); }

bool has_same_host(const ImageReport& one, const ImageReport& other) {
    // An image in which nothing uses a GPU does not record which ones were named.
    return one.host == other.host && one.deployment == other.deployment &&
           std::ranges::equal(one.pools, other.pools, std::mem_fn(&ReportedPool::has_same_hosts)) &&
           (!one.needs || !other.needs ||
            std::ranges::equal(one.needs->targets, other.needs->targets, {}, &GpuSupport::arch, &GpuSupport::arch));
}

std::size_t count_of(const ReportedFindings& findings, Severity severity) {
    return static_cast<std::size_t>(std::ranges::count(findings, severity, &ReportedFinding::severity));
}

}  // namespace imgcheck
