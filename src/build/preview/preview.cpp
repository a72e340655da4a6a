#include "preview/preview.hpp"

#include "preview/assembler.hpp"
#include "preview/text_faults.hpp"
#include "scan/describe.hpp"
#include "source/platform.hpp"
#include "support/interrupt.hpp"

namespace imgcheck {
namespace {

BuiltStage assemble(const Build& build, const PreviewOptions& options, const ScanOptions& scan) {
    try {
        return Assembler(build, options, scan.source, scan.dockerfile.path).stage(build.target_index());
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        fail("{}: {}", scan.dockerfile.path, error.what());
    }
}

/// Where the files could not all be read, or hold no program yet, the text may tell more than the scan.
void add_text_faults(const Build& build, const ScanOptions& scan, ImageReport& report) {
    std::vector<TextFault> faults = find_text_faults(build, scan, report.target);
    std::erase_if(faults, [&](const TextFault& fault) {
        const auto is_same = [&](const ReportedFinding& one) { return one.rule == fault.violation.rule; };
        const bool is_about_base = fault.violation.subject.starts_with("base");
        // The base's variables have been read, and a program's own needs outweigh the base's tag.
        return std::ranges::any_of(report.findings, is_same) || std::ranges::any_of(report.ignored, is_same) ||
               fault.violation.rule == "runtime-requirement" || (is_about_base && report.needs);
    });
    for (TextFault& fault : faults) fault.violation.reach = Reach::possible;
    report_text_faults(std::move(faults), build, scan, report);
}

}  // namespace

Build build_to_preview(const ScanOptions& scan) {
    return open_build(scan.dockerfile, nullptr).for_architecture(Platform::parse(scan.source.platform).architecture);
}

Image assemble_image(const ScanOptions& scan, PreviewOptions options) {
    const Build build = build_to_preview(scan);
    if (options.images.contains("")) options.images[build.base_image()] = options.images.at("");
    BuiltStage built = assemble(build, options, scan);
    built.image.target = {.transport = Transport::oci, .text = scan.dockerfile.path};
    return std::move(built.image);
}

ImageReport preview_image(const ScanOptions& scan, PreviewOptions options) {
    return report_on_assembled(assemble_image(scan, std::move(options)), scan);
}

ImageReport report_on_assembled(Image built, const ScanOptions& scan, const DeployedContainer* as) {
    const Build build = build_to_preview(scan);
    const Scan scanned(std::move(built), scan, as);
    ScanOptions pointed = scan;
    pointed.dockerfile.target = build.target().name;
    ImageReport report = report_on(scanned, pointed);
    const auto matters = [](const Unknown& unknown) {
        return unknown.effect != Unknown::Effect::none && !unknown.what.empty();
    };
    if (std::ranges::any_of(scanned.image.unknowns, matters) || !report.needs) add_text_faults(build, scan, report);
    return report;
}

}  // namespace imgcheck
