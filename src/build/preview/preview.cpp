#include "preview/preview.hpp"

#include "indexes/project_wheel.hpp"
#include "preview/assembler.hpp"
#include "preview/text_faults.hpp"
#include "scan/describe.hpp"
#include "source/platform.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

PreviewedBuild assemble(const Build& build, const PreviewOptions& options, const ScanOptions& scan) {
    try {
        return Assembler(build, options, scan.source, scan.dockerfile.path).target();
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        fail_within(scan.dockerfile.path, error);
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

/// Whether any step was seen to install a package other than a tool for installing.
bool has_seen_packages(const Scan& scan) {
    const auto is_built = [&](int layer) {
        return layer >= 0 && scan.image.layers.at(static_cast<std::size_t>(layer)).digest.empty();
    };
    return std::ranges::any_of(scan.inventory.packages.all(), [&](const Distribution& one) {
        return (one.manager == Manager::pip || one.manager == Manager::conda) && is_built(one.layer) &&
               !is_installing_tool(one.name);
    });
}

/// The step that must have installed what the command lacks, or the packages of an image in which nothing was found.
const Unknown* unseen_installer(const Scan& scan, const ImageReport& report) {
    const bool has_packages = has_seen_packages(scan);
    for (const Finding& finding : scan.analysis.findings) {
        const std::optional<Unknown>& cause = finding.lowered_by;
        if (cause && cause->line > 0 && !finding.ignored_because && (cause->hides_application || !has_packages) &&
            is_one_of(finding.rule, {"missing-module", "missing-command"})) {
            return &*cause;
        }
    }
    return has_packages || report.needs
               ? nullptr
               : find_first(scan.image.unknowns, [](const Unknown& one) { return one.hides_application; });
}

/// Such a package is a stand-in, so nothing that it imports or loads was followed.
void ask_about_compiled_packages(const FileTree& tree, ImageReport& report) {
    for (const ReportedPackage& package : *report.packages) {
        const std::string record = fmt::format("{}/{}-*-info", package.root, replace_all(package.name, "-", "_"));
        if (!package.is_imported || tree.glob(join_path(record, wheel_marks::compiled)).empty()) continue;
        report.unproven.push_back(
            {fmt::format("not checked: {}, which the command imports and the build compiles", package.name),
             "build the image, and scan it"});
    }
}

/// A script whose text a step computes may start anything, or nothing.
void ask_about_written_scripts(const Scan& scan, ImageReport& report) {
    const Image& image = scan.image;
    const Strings& command = image.entrypoint.empty() ? image.command : image.entrypoint;
    Strings run;
    for (const std::string& word : command) run.push_back(fold_path(join_path(image.working_directory, word)));
    if (!command.empty()) run.push_back(image.tree.which(command.front(), image.environment.entries("PATH")));
    for (const Invocation& invocation : scan.container().start.invocations) {
        run.push_back(invocation.script);
        if (!invocation.arguments.empty()) run.push_back(invocation.arguments.front());
    }
    for (const Unknown& unknown : image.unknowns) {
        if (unknown.effect == Unknown::Effect::changes && unknown.paths.size() == 1 &&
            image.tree.is_file(unknown.paths.front()) && contains(run, unknown.paths.front())) {
            add_unique(report.unproven, {fmt::format("not checked: {}, which the command runs and line {} writes",
                                                     unknown.paths.front(), unknown.line),
                                         "build the image, and scan it"});
        }
    }
}

}  // namespace

Build build_to_preview(const ScanOptions& scan) {
    return open_build(scan.dockerfile, nullptr).for_architecture(Platform::parse(scan.source.platform).architecture);
}

PreviewedBuild preview_build(const ScanOptions& scan, PreviewOptions options) {
    const Build build = build_to_preview(scan);
    if (options.images.contains("")) options.images[build.base_image()] = options.images.at("");
    PreviewedBuild built = assemble(build, options, scan);
    built.image.target = {.transport = Transport::oci, .text = scan.dockerfile.path};
    return built;
}

ImageReport preview_image(const ScanOptions& scan, PreviewOptions options) {
    return report_on_assembled(preview_build(scan, std::move(options)).image, scan);
}

ImageReport report_on_assembled(Image built, const ScanOptions& scan, const DeployedContainer* as) {
    return report_on_preview(Scan(std::move(built), scan, as), scan);
}

ImageReport report_on_preview(const Scan& scanned, const ScanOptions& scan) {
    const Build build = build_to_preview(scan);
    ScanOptions pointed = scan;
    pointed.dockerfile.target = build.target().name;
    ImageReport report = report_on(scanned, pointed);
    const auto is_error = [](const ReportedFinding& one) { return one.severity == Severity::error; };
    if (const Unknown* step = unseen_installer(scanned, report);
        step && std::ranges::none_of(report.findings, is_error)) {
        fail(
            "{}: line {}: nothing can be judged, since the application comes from a step that cannot be previewed{}; "
            "build the image, and scan it",
            scan.dockerfile.path, step->line, step->what.empty() ? "" : " (" + step->what + ")");
    }
    ask_about_compiled_packages(scanned.image.tree, report);
    ask_about_written_scripts(scanned, report);
    const auto matters = [](const Unknown& unknown) {
        return unknown.effect != Unknown::Effect::none && !unknown.what.empty();
    };
    if (std::ranges::any_of(scanned.image.unknowns, matters) || !report.needs) add_text_faults(build, scan, report);
    return report;
}

}  // namespace imgcheck
