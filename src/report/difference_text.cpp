#include "report/markdown.hpp"
#include "report/terminal.hpp"

namespace imgcheck {
namespace {

Table change_table(const Json& difference) {
    Table table{{"What", "Old", "New"}};
    const auto shown = [](const Json& value) { return value.is_null() ? "-" : value.text(); };
    for (const Json& change : difference["changes"].items()) {
        table.push_back({change["subject"].text(), shown(change["old"]), shown(change["new"])});
    }
    return table.size() > 1 ? table : Table();
}

Strings closing_sentences(const Json& difference) {
    Strings sentences;
    if (const Strings lost = difference["gpus_lost"].texts(); !lost.empty()) {
        sentences.push_back("GPUs lost: " + listing(lost, 20));
    }
    if (const Strings gained = difference["gpus_gained"].texts(); !gained.empty()) {
        sentences.push_back("GPUs gained: " + listing(gained, 20));
    }
    for (const Json& finding : difference["gone_findings"].items()) {
        sentences.push_back(fmt::format("gone: {}[{}]: {}", finding["severity"].text(), finding["rule"].text(),
                                        finding["message"].text()));
    }
    sentences.push_back(fmt::format("{}, {} new, {} gone", counted(difference["changes"].items().size(), "change"),
                                    counted(difference["new_findings"].items().size(), "finding"),
                                    difference["gone_findings"].items().size()));
    return sentences;
}

}  // namespace

std::string render_difference(const Json& difference, const RenderOptions& options) {
    Terminal out(options.color);
    out.line("strong", difference["old"].text() + " → " + difference["new"].text());
    out.gap();
    // Paths are too long for columns.
    for (const Json& change : difference["changes"].items()) {
        out.plain(change["subject"].text());
        if (change["old"].is_string()) out.line("error", "  - ", change["old"].text());
        if (change["new"].is_string()) out.line("help", "  + ", change["new"].text());
    }
    for (const Json& finding : difference["new_findings"].items()) out.finding(finding);
    out.gap();
    for (const std::string& sentence : closing_sentences(difference)) out.plain(sentence);
    return out.take();
}

std::string render_difference_markdown(const Json& difference) {
    std::string out = fmt::format("## {} → {}\n\n{}", escape_markdown(difference["old"].text()),
                                  escape_markdown(difference["new"].text()), markdown_table(change_table(difference)));
    for (const Json& finding : difference["new_findings"].items()) out += markdown_finding(finding);
    for (const std::string& sentence : closing_sentences(difference)) out += "\n" + escape_markdown(sentence) + "\n";
    return out;
}

}  // namespace imgcheck
