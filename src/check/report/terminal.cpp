#include "report/terminal.hpp"

#include <map>
#include <span>

namespace imgcheck {
namespace {

std::size_t columns_of(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count_if(printable(text), [](char c) { return (c & 0xc0) != 0x80; }));
}

}  // namespace

std::string Terminal::styled(std::string_view style, std::string_view text) const {
    static const std::map<std::string_view, std::string_view> codes{
        {"error", "1;31"}, {"failed", "1;31"}, {"warning", "1;33"}, {"skipped", "33"}, {"note", "1;36"},
        {"help", "1;32"},  {"passed", "32"},   {"strong", "1"},     {"faint", "2"},    {"unproven", "1;33"}};
    return color_ && codes.contains(style) && !text.empty()
               ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(style), printable(text))
               : printable(text);
}

void Terminal::line(std::string_view style, std::string_view label, std::string_view text) {
    out_ += styled(style, label) + printable(text) + "\n";
}

void Terminal::gap() {
    if (!out_.empty() && !out_.ends_with("\n\n")) out_ += '\n';
}

void Terminal::table(const Table& rows) {
    std::map<std::size_t, std::size_t> widths;
    for (const Strings& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(row[i]));
    }
    for (const Strings& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string_view style = i == 0 && rows.front().front() == "Status" ? std::string_view(row[i]) : "";
            out_ += styled(&row == &rows.front() ? "strong" : style, row[i]);
            out_ += i + 1 < row.size() ? std::string(widths[i] - columns_of(row[i]) + 2, ' ') : "\n";
        }
    }
}

void Terminal::table(const PoolTable& pools) {
    std::vector<std::vector<PoolCell>> rows{{{"strong", "Image"}}, {{}}};
    for (const auto& [name, hosts] : pools.columns) {
        rows[0].push_back({"strong", name});
        rows[1].push_back({"faint", hosts});
    }
    for (const PoolTable::Row& row : pools.rows) append(rows.emplace_back(1, PoolCell{"", row.image}), row.cells);
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(row[i].text));
    }
    // Rows that wrap cannot be read, so the pools that do not fit go on in a further block.
    constexpr std::size_t widest = 120;
    for (std::size_t first = 1, end = 1; first < widths.size(); first = end) {
        std::size_t width = widths.front();
        while (end < widths.size() && (end == first || width + 2 + widths[end] <= widest)) width += 2 + widths[end++];
        gap();
        for (const auto& row : rows) {
            for (std::size_t i = 0; i < end; i = std::max(i + 1, first)) {
                out_ += styled(row[i].tone, row[i].text);
                out_ += i + 1 < end ? std::string(widths[i] - columns_of(row[i].text) + 2, ' ') : "\n";
            }
        }
    }
}

void Terminal::excerpt(const SourceLocation& location) {
    const std::size_t width = std::to_string(location.line + 3).size();
    line("faint", std::string(width, ' ') + "--> ", fmt::format("{}:{}", location.file, location.line));
    for (std::uint64_t number = location.line; const std::string& text : location.excerpt) {
        line("faint", fmt::format("{:>{}} | ", number++, width), text);
    }
}

void Terminal::headline(const ReportedFinding& finding) {
    const std::string_view severity = severity_name(finding.severity);
    const bool is_note = finding.severity == Severity::note;
    out_ += styled(severity, fmt::format("{}[{}]", severity, finding.rule));
    line(is_note ? "" : "strong", ": " + finding.message,
         finding.is_in_baseline() && !is_note ? " (in the baseline)" : "");
}

void Terminal::finding(const ReportedFinding& finding) {
    const bool is_note = finding.severity == Severity::note;
    gap();
    headline(finding);
    if (finding.location) excerpt(*finding.location);
    if (!finding.chain.empty()) plain("  " + finding.chain);
    for (const std::string& note : finding.notes) {
        line("note", is_note ? "" : "note", (is_note ? "  " : ": ") + note);
    }
    if (const Strings& programs = finding.programs; programs.size() > 1) {
        line("note", "note", ": it also affects " + listing({programs.begin() + 1, programs.end()}, 4));
    }

    Strings help = finding.fix ? finding.fix->lines : Strings{finding.help};
    if (finding.fix) help.push_back("checked: " + finding.fix->checked);
    if (!finding.command.empty()) help.push_back(fmt::format("RUN {}  # not simulated", finding.command));
    if (help.empty() || help.front().empty() || help.front().starts_with("nothing")) return;
    line("help", "help", ": " + help.front());
    for (const std::string& text : std::span(help).subspan(1)) plain("      " + text);
}

}  // namespace imgcheck
