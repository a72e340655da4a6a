#include "report/content.hpp"

#include <map>

#include "cuda/host.hpp"
#include "report/lineage.hpp"
#include "report/results.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

ReportedFinding failure_finding(const std::string& rule, const std::string& subject, const std::string& message) {
    return {.rule = rule, .message = message, .fingerprint = rule + " " + subject};
}

ShownImage image_of_validation(const Validation& validation) {
    ShownImage image{{.target = validation.target}, validation};
    for (const ReportedStage& stage : validation.stages) {
        if (stage.status != Status::failed) continue;
        image.findings.push_back(failure_finding("validate-" + stage.name, stage_title(stage),
                                                 fmt::format("{}: {}", stage_title(stage), stage_account(stage))));
        if (stage.tolerated) image.findings.back().severity = Severity::warning;
    }
    return image;
}

ReportedFindings questions_of(const ImageReport& image) {
    if (exit_status_of(image.findings, "error") != exit_status::clean) return {};
    ReportedFindings questions;
    for (const auto& [reason, settled_by] : image.unproven) {
        questions.push_back({.rule = "unproven",
                             .severity = Severity::warning,
                             .message = reason,
                             .help = settled_by,
                             .fingerprint = "unproven " + reason});
    }
    return questions;
}

ShownImages images_of_scan(const Report& report) {
    ShownImages images;
    for (const ImageReport& image : report.images) {
        images.push_back({image, std::nullopt, questions_of(image)});
        withhold_pool_passes(images.back());
        if (image.error) images.back().findings.push_back(failure_finding("unreadable-image", "", *image.error));
    }
    for (const std::string& gap : report.gaps) {
        images.push_back(
            {{.target = "(missing shards)", .error = gap, .findings = {failure_finding("missing-shard", "", gap)}}});
    }
    return images;
}

/// "sm_50 (GTX 750) to sm_90 (H100)", for each unbroken run of GPUs that have this support.
std::string gpu_ranges(const std::vector<GpuSupport>& gpus, Support support) {
    Strings ranges;
    const auto fits = [&](const GpuSupport& gpu) { return gpu.support == support; };
    const auto title = [](const GpuSupport& gpu) { return fmt::format("{} ({})", gpu.arch, gpu.name); };
    for (auto first = std::ranges::find_if(gpus, fits); first != gpus.end();) {
        const auto end = std::find_if_not(first, gpus.end(), fits);
        if (end == gpus.end()) {
            ranges.push_back(title(*first) + " and later");
        } else {
            ranges.push_back(end - first == 1 ? title(*first) : title(*first) + " to " + title(*std::prev(end)));
        }
        first = std::find_if(end, gpus.end(), fits);
    }
    return join(ranges, ", ");
}

std::string gpu_limits(const std::vector<GpuSupport>& gpus, Support support) {
    Strings limits;
    for (const GpuSupport& gpu : gpus) {
        if (gpu.support != support) continue;
        for (const std::string& limit : gpu.limits) add_unique(limits, limit);
    }
    return listing(limits);
}

Strings gpu_sentences(const std::vector<GpuSupport>& gpus) {
    const std::string whole = gpu_ranges(gpus, Support::yes);
    const std::string partial = gpu_ranges(gpus, Support::partial);
    const std::string unknown = gpu_ranges(gpus, Support::unknown);
    const std::string limits = gpu_limits(gpus, Support::no);
    const char* none = partial.empty() && unknown.empty() ? "none that imgcheck knows" : "none for certain";
    Strings sentences{
        fmt::format("GPUs: {}{}", whole.empty() ? none : whole, limits.empty() ? "" : ", limited by " + limits)};
    if (!partial.empty()) {
        sentences.push_back(fmt::format("In part: {}, limited by {}", partial, gpu_limits(gpus, Support::partial)));
    }
    if (!unknown.empty()) {
        sentences.push_back(fmt::format("Unknown: {}, for {}", unknown, gpu_limits(gpus, Support::unknown)));
    }
    return sentences;
}

std::string verdict_on(const TargetGpuSupport& gpu, const std::string& driver) {
    if (gpu.support == Support::no) return "no code for it, limited by " + listing(gpu.limits);
    if (gpu.support == Support::partial) return "supported only in part, limited by " + listing(gpu.limits);
    if (gpu.support == Support::unknown) {
        return fmt::format("unknown, since nothing shows that {} runs on it", listing(gpu.limits));
    }
    if (gpu.driver_suffices.value_or(false)) return fmt::format("has code for it, and driver {} will do", driver);
    const Version needed = Version::parse(gpu.driver);
    if (!driver.empty() && Host{.driver = Version::parse(driver)}.has_driver_below(needed)) {
        return fmt::format("has code for it, but needs driver {} and not {}", gpu.driver, driver);
    }
    if (!gpu.obstacle.empty()) return fmt::format("has code for it, but see `{}`", gpu.obstacle);
    return needed && driver.empty() ? fmt::format("has code for it, and needs driver {} or later", gpu.driver)
                                    : "has code for it, but the driver that it needs is unknown";
}

}  // namespace

ShownImages images_of(const AnyReport& report) {
    const auto* validation = std::get_if<Validation>(&report);
    ShownImages images =
        validation ? ShownImages{image_of_validation(*validation)} : images_of_scan(std::get<Report>(report));
    // Two tags of one repository may have the same finding, and GitLab would drop the second.
    std::map<std::string, int> occurrences;
    for (ShownImage& image : images) {
        const std::string lineage = lineage_of(image.target).name + image.deployment;
        if (!image.deployment.empty()) image.target += fmt::format(" as {}", image.deployment);
        for (ReportedFindings* list : {&image.findings, &image.questions}) {
            for (ReportedFinding& finding : *list) {
                const std::string identity = lineage + " " + finding.fingerprint;
                finding.fingerprint = short_digest(fmt::format("{} {}", identity, occurrences[identity]++));
            }
        }
    }
    return images;
}

std::string summary_of(const ShownImage& image) {
    if (image.validation) return image.validation->summary;
    std::string text = fmt::format("{}: ", verdict_name(verdict_of(image)));
    if (image.error) return text + "could not be read";
    const auto count_with = [&](const auto& test) {
        return static_cast<std::size_t>(std::ranges::count_if(image.findings, test));
    };
    const auto count_new = [&](Severity severity) {
        return count_with(
            [&](const ReportedFinding& one) { return one.severity == severity && !one.is_in_baseline(); });
    };
    const std::size_t errors = count_new(Severity::error);
    const std::size_t warnings = count_new(Severity::warning);
    const std::size_t fixable = count_with([](const ReportedFinding& one) { return one.fix && !one.is_in_baseline(); });
    const std::size_t known =
        count_with([](const ReportedFinding& one) { return one.is_in_baseline() && one.severity != Severity::note; });
    const std::string_view what = known > 0 ? "new error" : "error";
    text += errors == 0 ? fmt::format("no {}s", what) : counted(errors, what);
    if (warnings > 0) text += ", " + counted(warnings, known > 0 ? "new warning" : "warning");
    if (fixable > 0) text += fmt::format(" ({} fixable with `imgcheck fix`)", fixable);
    if (known > 0) text += fmt::format(", {} in the baseline", counted(known, "finding"));
    if (!image.ignored.empty()) text += fmt::format(", {} ignored", image.ignored.size());
    if (!image.questions.empty()) text += ", " + counted(image.questions.size(), "open question");
    if (!image.skipped.empty()) text += fmt::format(", {} skipped", counted(image.skipped.size(), "check"));
    return text;
}

std::string summary_of(const ShownImages& images) {
    Strings counts;
    for (const Verdict verdict : {Verdict::failed, Verdict::unproven, Verdict::passed}) {
        const auto count = static_cast<std::size_t>(std::ranges::count(images, verdict, verdict_of));
        if (count == 0) continue;
        counts.push_back(fmt::format("{} {}", counts.empty() ? counted(count, "image") : std::to_string(count),
                                     verdict_name(verdict)));
    }
    return fmt::format("{}: {}", verdict_name(worst_verdict(images)), join(counts, ", "));
}

Verdict worst_verdict(const ShownImages& images) {
    Verdict worst = Verdict::passed;
    for (const ShownImage& image : images) worst = std::max(worst, verdict_of(image));
    return worst;
}

ReportedFindings remarks_on(const ShownImage& image, const RenderOptions& options) {
    ReportedFindings remarks = image.findings;
    for (ReportedFinding question : image.questions) {
        question.message = "unproven: " + question_account(question);
        question.help.clear();
        if (requires_proof(options.fail_on, options.is_strict)) question.severity = Severity::error;
        remarks.push_back(std::move(question));
    }
    return remarks;
}

std::string question_account(const ReportedFinding& question) {
    return question.help.empty() ? question.message
                                 : fmt::format("{}; settled by: {}", question.message, question.help);
}

Strings details_of(const ReportedFinding& finding) {
    Strings details;
    if (!finding.chain.empty()) details.push_back(finding.chain);
    for (const std::string& note : finding.notes) details.push_back("note: " + note);
    for (const std::string& line : finding.fix ? finding.fix->lines : Strings{finding.help}) {
        if (!line.empty()) details.push_back("help: " + line);
    }
    if (!finding.command.empty()) details.push_back(fmt::format("help: RUN {}  # not simulated", finding.command));
    return details;
}

std::string stage_title(const ReportedStage& stage) {
    const std::string title = stage.subject.empty() ? stage.name : stage.name + " " + stage.subject;
    return stage.device ? fmt::format("{} on GPU {}", title, *stage.device) : title;
}

std::string stage_account(const ReportedStage& stage) {
    return stage.tolerated ? fmt::format("{}; tolerated, because {}", stage.detail, *stage.tolerated) : stage.detail;
}

SourceLocation place_of(const ReportedFinding& finding) {
    return finding.location.value_or(SourceLocation{"Dockerfile"});
}

Table inventory_table(const ImageReport& image) {
    Table table{{"CUDA", "Root", "Source", "Size", "Layer", "Used by"}};
    for (const auto* list : {&image.cuda, &image.add_ons}) {
        for (const ReportedInstallation& one : *list) {
            const std::string version = one.version.empty() ? "?" : one.version;
            const bool is_linked = one.root == image.default_cuda && one.root != "/usr/local/cuda";
            table.push_back({one.contents.empty() ? version : listing(one.contents, 2),
                             is_linked ? one.root + " (= /usr/local/cuda)" : one.root, one.source, human_size(one.size),
                             one.layer ? std::to_string(*one.layer) : "-",
                             one.used_by.empty() ? "-" : listing(one.used_by, 2)});
        }
    }
    return table.size() > 1 ? table : Table();
}

Table stage_table(const Validation& validation) {
    Table table{{"Status", "Stage", "Detail"}};
    for (const ReportedStage& stage : validation.stages) {
        table.push_back({std::string(status_name(stage.status)), stage_title(stage), stage_account(stage)});
    }
    return table.size() > 1 ? table : Table();
}

Table summary_table(const ShownImages& images) {
    Table table{{"Image", "CUDA", "Driver", "Result"}};
    for (const ShownImage& image : images) {
        Strings versions;
        for (const ReportedInstallation& installation : image.cuda) add_unique(versions, installation.version);
        const std::string driver = image.needs ? image.needs->driver : "";
        table.push_back({image.target, versions.empty() ? "-" : join(versions, ", "), driver.empty() ? "-" : driver,
                         summary_of(image)});
    }
    return images.size() > 1 ? table : Table();
}

Strings needs_of(const ImageReport& image) {
    if (!image.needs) return {};
    const ImageNeeds& needs = *image.needs;
    Strings sentences;
    if (!needs.driver.empty()) sentences.push_back(fmt::format("Driver: {} or later", needs.driver));
    if (!needs.unread.empty()) {
        sentences.push_back(fmt::format("Driver: unknown, since {} does not name its CUDA release", needs.unread));
    }
    append(sentences, gpu_sentences(needs.gpus));
    for (const TargetGpuSupport& gpu : needs.targets) {
        sentences.push_back(fmt::format("{}: {}", gpu.name, verdict_on(gpu, image.host.driver)));
    }
    return sentences;
}

std::string escape_markup(std::string_view text) {
    std::string out;
    for (const char c :
         replace_all(replace_all(printable(text), "\xef\xbf\xbe", "\\ufffe"), "\xef\xbf\xbf", "\\uffff")) {
        out += has("<>&\"'", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return out;
}

}  // namespace imgcheck
