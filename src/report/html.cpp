// One page with no script and no outside resource. Its policy forbids both, in case an escape were ever missed.
#include <map>

#include "embedded/page_css.hpp"
#include "report/content.hpp"

namespace imgcheck {
namespace {

/// Escaped, with what lies between backticks shown as code.
std::string html_text(std::string_view text) {
    const Strings parts = split(escape_markup(text), "`");
    if (parts.size() % 2 == 0) return join(parts, "`");
    std::string out;
    for (std::size_t i = 0; i < parts.size(); ++i) out += i % 2 == 0 ? parts[i] : "<code>" + parts[i] + "</code>";
    return out;
}

std::string toned(const std::string& tone, std::string_view text) {
    return fmt::format(R"(<span class="tone {}">{}</span>)", escape_markup(tone), html_text(text));
}

/// `rows` hold markup.
std::string html_section(std::string_view heading, const Table& rows) {
    if (rows.size() < 2) return {};
    std::string out = fmt::format("<h3>{}</h3>\n<div class=\"card\"><table>\n", heading);
    for (const Strings& row : rows) {
        out += "<tr>";
        for (const std::string& cell : row) {
            out += fmt::format("<{0}{1}>{2}</{0}>", &row == &rows.front() ? "th" : "td",
                               cell.size() < 14 ? " class=\"tight\"" : "", cell);
        }
        out += "</tr>\n";
    }
    return out + "</table></div>\n";
}

Table escaped(Table rows) {
    for (Strings& row : rows) {
        for (std::string& cell : row) {
            cell = is_one_of(cell, {"passed", "failed", "skipped"}) ? toned(cell, cell) : html_text(cell);
        }
    }
    return rows;
}

std::string html_finding(const Json& finding) {
    const std::string& severity = finding["severity"].text();
    std::string out =
        fmt::format("<div class=\"card finding {}\">\n<p>{} <span class=\"faint\">{}{}</span></p>\n<p><b>{}</b></p>\n",
                    escape_markup(severity), toned(severity, severity), escape_markup(finding["rule"].text()),
                    finding["baseline"].flag() ? ", in the baseline" : "", html_text(finding["message"].text()));
    Strings notes = finding["notes"].texts();
    if (finding["location"].is_object()) {
        notes.push_back(fmt::format("see {}, line {}", place_of(finding).first, place_of(finding).second));
    }
    if (finding["chain"].is_string()) {
        out += fmt::format("<p class=\"faint\">{}</p>\n", escape_markup(finding["chain"].text()));
    }
    for (std::string& note : notes) note = "<li>" + html_text(note) + "</li>";
    if (!notes.empty()) out += "<ul>" + join(notes, "\n") + "</ul>\n";
    Strings fix = finding["fix"]["lines"].texts();
    for (std::string& line : fix) line = escape_markup(line);
    if (!fix.empty()) {
        out += fmt::format("<pre>{}</pre>\n<p class=\"faint\">Checked: {}.</p>\n", join(fix, "\n"),
                           html_text(finding["fix"]["checked"].text()));
    } else if (const std::string& help = finding["help"].text(); !help.empty() && !help.starts_with("nothing")) {
        out += fmt::format("<p>Help: {}.</p>\n", html_text(help));
    }
    if (finding["command"].is_string()) {
        out += fmt::format("<pre>RUN {}</pre>\n<p class=\"faint\">This command was not simulated.</p>\n",
                           escape_markup(finding["command"].text()));
    }
    return out + "</div>\n";
}

/// A row for each copy of a library, and a column for each program.
Table loading_table(const Json& image) {
    std::vector<const Json*> programs;
    std::map<std::pair<std::string, std::string>, std::map<const Json*, std::string>> loads;
    Table table{{"Library"}};
    for (const Json& program : image["programs"].items()) {
        if (program["libraries"].items().size() < 2) continue;
        programs.push_back(&program);
        table.front().push_back(escape_markup(program["title"].text()));
        for (const Json& library : program["libraries"].items()) {
            const bool is_hosts = library["via"].text() == "host";
            loads[{library["name"].text() + " " + library["release"].text(),
                   is_hosts ? "added by the container runtime" : library["path"].text()}][&program] =
                library["via"].text();
        }
    }
    for (auto& [copy, routes] : loads) {
        Strings& row = table.emplace_back(Strings{
            fmt::format("{} <span class=\"faint\">{}</span><small>{}</small>", escape_markup(before(copy.first, " ")),
                        escape_markup(after(copy.first, " ")), escape_markup(copy.second))});
        for (const Json* program : programs) {
            row.push_back(routes.contains(program) ? toned("yes", routes[program]) : "");
        }
    }
    return table;
}

Table layer_table(const Json& image) {
    const auto size_of = [](const Json& value) {
        return static_cast<std::uint64_t>(std::max<std::int64_t>(value.number(), 0));
    };
    std::uint64_t largest = 1;
    for (const Json& layer : image["layers"].items()) largest = std::max(largest, size_of(layer["cuda_size"]));
    Table table{{"Layer", "Instruction", "Stored", "CUDA", ""}};
    for (const Json& layer : image["layers"].items()) {
        const std::uint64_t cuda = size_of(layer["cuda_size"]);
        table.push_back({std::to_string(layer["number"].number()),
                         escape_markup(shortened(layer["instruction"].text(), 160)), human_size(size_of(layer["size"])),
                         cuda == 0 ? "" : human_size(cuda),
                         fmt::format(R"(<div class="bar"><i style="width:{}%"></i></div>)", cuda * 100 / largest)});
    }
    return table;
}

std::string html_needs(const Json& image) {
    if (!image["needs"].is_object()) return {};
    std::string out = "<h3>GPUs and drivers</h3>\n";
    for (const std::string& sentence : needs_of(image)) out += "<p>" + html_text(sentence) + "</p>\n";
    out += "<div class=\"gpus\">\n";
    for (const Json& gpu : image["needs"]["gpus"].items()) {
        const bool runs = gpu["runs"].flag();
        out +=
            fmt::format("<div class=\"card {}\"><b>{}</b><span class=\"faint\">{}</span>{}</div>\n",
                        runs ? "yes" : "no", escape_markup(gpu["name"].text()), escape_markup(gpu["arch"].text()),
                        runs ? toned("yes", fmt::format("driver {}+", before(gpu["driver"].text(), "."))) : "no code");
    }
    return out + "</div>\n";
}

std::string html_image(const Json& image) {
    std::string out = fmt::format("<h2>{}</h2>\n<p>{}</p>\n", escape_markup(image["target"].text()),
                                  toned(count_findings(image, "error") > 0 ? "error" : "passed", summary_of(image)));
    if (image["stages"].is_array()) return out + html_section("Stages", escaped(stage_table(image)));
    for (const Json& finding : image["findings"].items()) out += html_finding(finding);
    for (const std::string& check : image["skipped"].texts()) {
        out += "<p class=\"faint\">Skipped: " + html_text(check) + "</p>\n";
    }
    return out + html_section("CUDA installations", escaped(inventory_table(image))) + html_needs(image) +
           html_section("What each program loads, and how it is found", loading_table(image)) +
           html_section("Layers", layer_table(image));
}

}  // namespace

std::string render_html(const Json& report, const RenderOptions&) {
    const Json::Array images = images_of(report);
    std::string body = html_section("Images", escaped(summary_table(images)));
    for (const Json& image : images) body += html_image(image);
    return fmt::format(
        R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>imgcheck: {}</title>
<style>
{}</style>
</head>
<body><main>
<h1>imgcheck</h1>
{}</main></body>
</html>
)",
        images.size() == 1 ? escape_markup(images.front()["target"].text()) : counted(images.size(), "image"),
        embedded::page_css, body);
}

}  // namespace imgcheck
