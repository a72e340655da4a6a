#include "validate/host_check.hpp"

#include "analysis/needs.hpp"
#include "support/prose.hpp"

namespace imgcheck {

std::vector<StageResult> check_host(const Scan& scan, const DriverCheck& driver, const Blame& blame) {
    Settings settings = scan.settings;
    settings.host = {.driver = driver.release, .runtime = scan.image.scripts ? Runtime::apptainer : Runtime::docker};
    Strings titles;
    for (const Gpu& gpu : driver.gpus) {
        if (contains(titles, gpu.title())) continue;
        titles.push_back(gpu.title());
        settings.host.gpus.push_back(gpu);
    }
    const ImageVariant& image = scan.variant;
    const Analysis analysis =
        analyze({image.image, image.inventory, settings, image.binder, image.environment, image.tree});

    std::vector<StageResult> stages;
    for (const Finding& finding : analysis.findings) {
        if (!is_on_host(finding) || finding.is_for_other_start()) continue;
        Strings sentences{finding.message};
        append(sentences, finding.notes);
        stages.push_back(
            {"host", finding.rule, {Status::failed, join(sentences, "; ")}, -1, blame.reason_to_tolerate(finding)});
    }
    if (!stages.empty()) return stages;
    const std::size_t programs = find_needs(*analysis.container).size();
    if (programs == 0) return {{"host", "", {Status::skipped, "no program's files say what it needs of a host"}}};
    return {{"host",
             "",
             {Status::passed, fmt::format("the rules find nothing against driver {} and {}, for {}",
                                          driver.release.text(), listing(titles), counted(programs, "program"))}}};
}

}  // namespace imgcheck
