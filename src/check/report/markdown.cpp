#include "report/markdown.hpp"

#include "report/pool_table.hpp"

namespace imgcheck {
namespace {

Table plain_table(const PoolTable& pools) {
    Table table{{"Image"}};
    for (const auto& [name, hosts] : pools.columns) table.front().push_back(fmt::format("{} ({})", name, hosts));
    for (const PoolTable::Row& row : pools.rows) {
        Strings& cells = table.emplace_back(Strings{row.image});
        for (const PoolCell& cell : row.cells) cells.push_back(cell.text);
    }
    return pools.rows.empty() ? Table() : table;
}

}  // namespace

std::string escape_markdown(std::string_view text) {
    std::string out;
    for (const char c : printable(text)) {
        if (has("<>&@", {&c, 1})) {
            out += fmt::format("&#{};", static_cast<int>(c));
        } else {
            out.append(has("\\`*_[]|#~$!", {&c, 1}) ? "\\" : "").push_back(c);
        }
    }
    return replace_all(out, "://", "\\://");
}

std::string markdown_table(const Table& rows) {
    std::string out;
    for (const Strings& row : rows) {
        for (const std::string& cell : row) out += "| " + escape_markdown(cell) + " ";
        out += "|\n";
        for (std::size_t i = 0; &row == &rows.front() && i <= row.size(); ++i) out += i < row.size() ? "|---" : "|\n";
    }
    return out.empty() ? out : out + "\n";
}

std::string markdown_finding(const ReportedFinding& finding) {
    std::string out = fmt::format("- **{}** ({}): {}{}\n", escape_markdown(severity_name(finding.severity)),
                                  escape_markdown(finding.rule), escape_markdown(finding.message),
                                  finding.is_in_baseline() ? " (in the baseline)" : "");
    if (finding.location) {
        out += fmt::format("  - at {}:{}\n", escape_markdown(finding.location->file), finding.location->line);
    }
    for (const std::string& detail : details_of(finding)) out += "  - " + escape_markdown(detail) + "\n";
    return out;
}

std::string render_markdown(const AnyReport& report, const RenderOptions&) {
    const ShownImages images = images_of(report);
    std::string out = "## imgcheck\n\n";
    if (images.size() > 1) out += fmt::format("**{}**\n\n", summary_of(images));
    out += markdown_table(plain_table(PoolTable(images))) + markdown_table(summary_table(images));
    for (const ShownImage& image : images) {
        out += fmt::format("### {}\n\n**{}**\n\n", escape_markdown(image.target), escape_markdown(summary_of(image)));
        out += markdown_table(image.validation ? stage_table(*image.validation) : inventory_table(image));
        if (image.validation) continue;
        for (const std::string& sentence : needs_of(image)) out += escape_markdown(sentence) + "\n\n";
        for (const ReportedFinding& finding : image.findings) out += markdown_finding(finding);
        for (const ReportedFinding& question : image.questions) {
            out += "- **open question**: " + escape_markdown(question_account(question)) + "\n";
        }
        for (const std::string& check : image.skipped) out += "- skipped: " + escape_markdown(check) + "\n";
        out += "\n";
        if (const Strings affinity = needed_affinity(image); !affinity.empty()) {
            out += "The node affinity that it needs:\n\n";
            for (const std::string& line : affinity) out += "    " + printable(line) + "\n";
            out += "\n";
        }
    }
    return out;
}

}  // namespace imgcheck
