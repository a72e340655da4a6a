#include "report/results.hpp"

#include <map>
#include <set>

#include "report/lineage.hpp"
#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// For two scans of one target.
bool supersedes(const ImageReport& later, const ImageReport& earlier) {
    // Every image that came through a pipe is called `-`.
    if (lineage_of(later.target).name.empty()) return false;
    return earlier.error || (later.platform == earlier.platform && has_same_host(later, earlier));
}

Strings gaps_among(const std::vector<Shard>& shards) {
    std::map<std::pair<std::string, std::uint64_t>, std::set<std::uint64_t>> seen;
    for (const Shard& shard : shards) seen[{shard.list, shard.count}].insert(shard.index);
    Strings gaps;
    for (const auto& [series, indexes] : seen) {
        Strings missing;
        for (std::uint64_t index = 1; index <= series.second; ++index) {
            if (!indexes.contains(index)) missing.push_back(fmt::format("{}/{}", index, series.second));
        }
        if (missing.empty()) continue;
        gaps.push_back(
            fmt::format("there is no report of {} {}", missing.size() == 1 ? "shard" : "shards", listing(missing)));
        if (seen.size() > 1) {
            gaps.back() +=
                fmt::format(" for the list {}; the reports are not all of one list and shard count", series.first);
        }
    }
    return gaps;
}

}  // namespace

Report merge_reports(const std::vector<Report>& reports) {
    Report merged;
    std::map<std::string, std::vector<ImageReport>> by_target;
    for (const Report& report : reports) {
        for (const Shard& shard : report.shards) add_unique(merged.shards, shard);
        for (const ImageReport& image : report.images) {
            std::vector<ImageReport>& scans = by_target[image.target];
            std::erase_if(scans, [&](const ImageReport& earlier) { return supersedes(image, earlier); });
            scans.push_back(image);
        }
    }
    for (const auto& [target, scans] : by_target) append(merged.images, scans);
    merged.gaps = gaps_among(merged.shards);
    return merged;
}

bool is_failing(const ReportedFinding& finding, std::string_view fail_on) {
    const std::optional<Severity> threshold = parse_severity(fail_on.empty() ? "error" : fail_on);
    return threshold && finding.severity >= *threshold && !finding.is_in_baseline();
}

bool requires_proof(std::string_view fail_on, bool is_strict) { return is_strict && fail_on != "never"; }

int exit_status_of(const ReportedFindings& findings, std::string_view fail_on) {
    const auto fails = [&](const ReportedFinding& finding) { return is_failing(finding, fail_on); };
    return std::ranges::any_of(findings, fails) ? exit_status::findings : exit_status::clean;
}

int exit_status_of(const Report& report, std::string_view fail_on, bool is_strict) {
    int status = report.gaps.empty() ? exit_status::clean : exit_status::failure;
    for (const ImageReport& image : report.images) {
        status = std::max(status, image.error ? exit_status::failure : exit_status_of(image.findings, fail_on));
        // Not by the verdict: an error in the baseline would then excuse every open question.
        if (requires_proof(fail_on, is_strict) && !image.unproven.empty()) {
            status = std::max(status, exit_status::findings);
        }
    }
    return status;
}

}  // namespace imgcheck
