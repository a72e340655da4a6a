#include "report/markdown.hpp"
#include "report/terminal.hpp"

namespace imgcheck {
namespace {

Table change_table(const ImageDifference& difference) {
    Table table{{"What", "Old", "New"}};
    const auto shown = [](const std::string& value) { return value.empty() ? "-" : value; };
    for (const ImageDifference::Change& change : difference.changes) {
        table.push_back({change.subject, shown(change.old_value), shown(change.new_value)});
    }
    return table.size() > 1 ? table : Table();
}

Strings closing_sentences(const ImageDifference& difference) {
    Strings sentences;
    if (const auto& others = difference.other_packages; !others.empty()) {
        const auto added = std::ranges::count(others, "", &ImageDifference::Change::old_value);
        const auto removed = std::ranges::count(others, "", &ImageDifference::Change::new_value);
        sentences.push_back(
            fmt::format("Python packages that the command does not always import: {} changed, {} added, {} removed",
                        std::ssize(others) - added - removed, added, removed));
    }
    if (!difference.gpus_lost.empty()) {
        sentences.push_back("GPUs lost: " + listing(difference.gpus_lost, 20));
    }
    if (!difference.gpus_gained.empty()) {
        sentences.push_back("GPUs gained: " + listing(difference.gpus_gained, 20));
    }
    for (const ReportedFinding& finding : difference.gone_findings) {
        sentences.push_back(
            fmt::format("gone: {}[{}]: {}", severity_name(finding.severity), finding.rule, finding.message));
    }
    sentences.push_back(fmt::format("{}, {} new, {} gone", counted(difference.changes.size(), "change"),
                                    counted(difference.new_findings.size(), "finding"),
                                    difference.gone_findings.size()));
    return sentences;
}

}  // namespace

std::string render_difference(const ImageDifference& difference, const RenderOptions& options) {
    Terminal out(options.color);
    out.line("strong", difference.old_target + " → " + difference.new_target);
    out.gap();
    // Paths are too long for columns.
    for (const ImageDifference::Change& change : difference.changes) {
        out.plain(change.subject);
        if (!change.old_value.empty()) out.line("error", "  - ", change.old_value);
        if (!change.new_value.empty()) out.line("help", "  + ", change.new_value);
    }
    for (const ReportedFinding& finding : difference.new_findings) out.finding(finding);
    out.gap();
    for (const std::string& sentence : closing_sentences(difference)) out.plain(sentence);
    return out.take();
}

std::string render_difference_markdown(const ImageDifference& difference) {
    std::string out = fmt::format("## {} → {}\n\n{}", escape_markdown(difference.old_target),
                                  escape_markdown(difference.new_target), markdown_table(change_table(difference)));
    for (const ReportedFinding& finding : difference.new_findings) out += markdown_finding(finding);
    for (const std::string& sentence : closing_sentences(difference)) out += "\n" + escape_markdown(sentence) + "\n";
    return out;
}

}  // namespace imgcheck
