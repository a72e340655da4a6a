#include <set>

#include "report/terminal.hpp"

namespace imgcheck {
namespace {

bool is_new_error(const ReportedFinding& one) { return one.severity == Severity::error && !one.is_in_baseline(); }

/// What needs the reader now is given in full, and all else in a line and its fix. Says whether anything was left out.
bool write_findings(Terminal& out, const ShownImage& image, const RenderOptions& options) {
    const bool has_errors = std::ranges::any_of(image.findings, is_new_error) && options.fail_on != "warning";
    std::vector<const ReportedFinding*> brief;
    std::set<std::pair<std::string, std::uint64_t>> quoted;
    for (const ReportedFinding& finding : image.findings) {
        if (options.is_verbose) {
            out.finding(finding);
        } else if (finding.is_in_baseline() || (has_errors && finding.severity != Severity::error)) {
            brief.push_back(&finding);
        } else {
            ReportedFinding shorter = finding;
            if (shorter.location && !quoted.emplace(shorter.location->file, shorter.location->line).second) {
                shorter.location->excerpt.clear();
            }
            out.finding(shorter);
        }
    }
    out.gap();
    for (const ReportedFinding* finding : brief) {
        out.headline(*finding);
        if (finding->is_in_baseline() || finding->severity == Severity::note) continue;
        if (finding->fix) out.line("help", "help", ": " + join(finding->fix->lines, "; "));
        if (!finding->command.empty()) {
            out.line("help", "help", fmt::format(": RUN {}  # not simulated", finding->command));
        }
    }
    return !brief.empty();
}

void write_scan(Terminal& out, const ShownImage& image, const RenderOptions& options) {
    const Table inventory = inventory_table(image);
    const bool has_failed = verdict_of(image) == Verdict::failed;
    // One installation has nothing to be told from, and a failure comes before it.
    if (options.is_verbose || !has_failed || inventory.size() > 2) out.table(inventory);
    // A report without a platform is of an image that was not read.
    if (inventory.empty() && !image.platform.empty()) out.plain("No CUDA libraries are installed.");
    Strings programs;
    for (const ReportedProgram& program : image.programs) add_unique(programs, program.title);
    if (!programs.empty()) {
        out.gap();
        out.plain("Programs: " + listing(programs, 5));
    }
    for (const std::string& sentence : needs_of(image)) out.plain(sentence);
    const bool is_shortened = write_findings(out, image, options);
    if (const Strings affinity = needed_affinity(image); !affinity.empty()) {
        out.line("help", "help", ": this keeps a pod off the nodes whose GPU or driver will not do");
        for (const std::string& line : affinity) out.plain("      " + line);
        out.gap();
    }
    for (const ReportedFinding& finding : image.ignored) {
        out.line("faint", "ignored", fmt::format(": {} ({})", finding.rule, finding.reason));
    }
    const bool lists_skipped = options.is_verbose || std::ranges::none_of(image.findings, is_new_error);
    for (const std::string& check : lists_skipped ? image.skipped : Strings()) {
        out.line("faint", "skipped", ": " + check);
    }
    if (is_shortened || (!lists_skipped && !image.skipped.empty())) out.line("faint", "--verbose shows more");
    for (const ReportedFinding& question : image.questions) {
        out.line("unproven", "open question", ": " + question.message);
        if (!question.help.empty()) out.line("help", "  settled by", ": " + question.help);
    }
}

std::string_view style_of(Verdict verdict) { return verdict == Verdict::passed ? "help" : verdict_name(verdict); }

}  // namespace

std::string render_text(const AnyReport& report, const RenderOptions& options) {
    Terminal out(options.color);
    const ShownImages images = images_of(report);
    const PoolTable pools(images);
    for (const ShownImage& image : images) {
        out.gap();
        out.line("strong", image.target, !image.platform.empty() ? " (" + image.platform + ")" : "");
        out.gap();
        if (image.validation) {
            out.table(stage_table(*image.validation));
            out.gap();
        } else {
            write_scan(out, image, options);
        }
        if (images.size() == 1 && !pools.rows.empty()) {
            out.table(pools);
            out.gap();
        }
        out.line(style_of(verdict_of(image)), summary_of(image));
    }
    if (images.size() > 1) {
        out.gap();
        out.table(summary_table(images));
        out.table(pools);
        out.gap();
        out.line(style_of(worst_verdict(images)), summary_of(images));
    }
    return images.empty() ? "No images.\n" : out.take();
}

}  // namespace imgcheck
