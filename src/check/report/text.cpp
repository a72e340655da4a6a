#include "report/terminal.hpp"

namespace imgcheck {
namespace {

void write_scan(Terminal& out, const ShownImage& image) {
    const Table inventory = inventory_table(image);
    out.table(inventory);
    // A report without a platform is of an image that was not read.
    if (inventory.empty() && !image.platform.empty()) out.plain("No CUDA libraries are installed.");
    Strings programs;
    for (const ReportedProgram& program : image.programs) add_unique(programs, program.title);
    if (!programs.empty()) {
        out.gap();
        out.plain("Programs: " + listing(programs, 5));
    }
    for (const std::string& sentence : needs_of(image)) out.plain(sentence);
    for (const ReportedFinding& finding : image.findings) out.finding(finding);
    out.gap();
    if (const Strings affinity = needed_affinity(image); !affinity.empty()) {
        out.line("help", "help", ": this keeps a pod off the nodes whose GPU or driver will not do");
        for (const std::string& line : affinity) out.plain("      " + line);
        out.gap();
    }
    for (const ReportedFinding& finding : image.ignored) {
        out.line("faint", "ignored", fmt::format(": {} ({})", finding.rule, finding.reason));
    }
    for (const std::string& check : image.skipped) out.line("faint", "skipped", ": " + check);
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
            write_scan(out, image);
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
