#include "report/terminal.hpp"

namespace imgcheck {
namespace {

void write_scan(Terminal& out, const Json& image) {
    const Table inventory = inventory_table(image);
    out.table(inventory);
    if (inventory.empty() && !image["error"].is_string()) out.plain("No CUDA libraries are installed.");
    Strings programs;
    for (const Json& program : image["programs"].items()) add_unique(programs, program["title"].text());
    if (!programs.empty()) {
        out.gap();
        out.plain("Programs: " + listing(programs, 5));
    }
    for (const std::string& sentence : needs_of(image)) out.plain(sentence);
    for (const Json& finding : image["findings"].items()) out.finding(finding);
    out.gap();
    for (const Json& finding : image["ignored"].items()) {
        out.line("faint", "ignored", fmt::format(": {} ({})", finding["rule"].text(), finding["reason"].text()));
    }
    for (const std::string& check : image["skipped"].texts()) out.line("faint", "skipped", ": " + check);
}

}  // namespace

std::string render_text(const Json& report, const RenderOptions& options) {
    Terminal out(options.color);
    const Json::Array images = images_of(report);
    for (const Json& image : images) {
        out.gap();
        out.line("strong", image["target"].text(),
                 image["platform"].is_string() ? " (" + image["platform"].text() + ")" : "");
        out.gap();
        if (image["stages"].is_array()) {
            out.table(stage_table(image));
            out.gap();
        } else {
            write_scan(out, image);
        }
        out.line(count_findings(image, "error") > 0 ? "error" : "help", summary_of(image));
    }
    if (images.size() > 1) out.gap();
    out.table(summary_table(images));
    return images.empty() ? "No images.\n" : out.take();
}

}  // namespace imgcheck
