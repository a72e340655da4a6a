// One page with no script and no outside resource. Its policy forbids both, in case an escape were ever missed.
#include <map>

#include "embedded/page_css.hpp"
#include "report/pool_table.hpp"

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

std::string toned(std::string_view tone, std::string_view text) {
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

std::string html_finding(const ReportedFinding& finding) {
    const std::string_view severity = severity_name(finding.severity);
    std::string out =
        fmt::format("<div class=\"card finding {}\">\n<p>{} <span class=\"faint\">{}{}</span></p>\n<p><b>{}</b></p>\n",
                    escape_markup(severity), toned(severity, severity), escape_markup(finding.rule),
                    finding.is_in_baseline() ? ", in the baseline" : "", html_text(finding.message));
    Strings notes = finding.notes;
    if (finding.location) {
        notes.push_back(fmt::format("see {}, line {}", finding.location->file, finding.location->line));
    }
    if (!finding.chain.empty()) {
        out += fmt::format("<p class=\"faint\">{}</p>\n", escape_markup(finding.chain));
    }
    for (std::string& note : notes) note = "<li>" + html_text(note) + "</li>";
    if (!notes.empty()) out += "<ul>" + join(notes, "\n") + "</ul>\n";
    Strings fix = finding.fix ? finding.fix->lines : Strings();
    for (std::string& line : fix) line = escape_markup(line);
    if (!fix.empty()) {
        out += fmt::format("<pre>{}</pre>\n<p class=\"faint\">Checked: {}.</p>\n", join(fix, "\n"),
                           html_text(finding.fix->checked));
    } else if (const std::string& help = finding.help; !help.empty() && !help.starts_with("nothing")) {
        out += fmt::format("<p>Help: {}.</p>\n", html_text(help));
    }
    if (!finding.command.empty()) {
        out += fmt::format("<pre>RUN {}</pre>\n<p class=\"faint\">This command was not simulated.</p>\n",
                           escape_markup(finding.command));
    }
    return out + "</div>\n";
}

std::string html_question(const ReportedFinding& question) {
    return fmt::format("<div class=\"card finding unproven\">\n<p>{}</p>\n<p><b>{}</b></p>\n{}</div>\n",
                       toned("unproven", "open question"), html_text(question.message),
                       question.help.empty() ? "" : fmt::format("<p>Settled by: {}</p>\n", html_text(question.help)));
}

/// A row for each copy of a library, and a column for each program.
Table loading_table(const ShownImage& image) {
    std::vector<const ReportedProgram*> programs;
    std::map<std::pair<std::string, std::string>, std::map<const ReportedProgram*, std::string>> loads;
    Table table{{"Library"}};
    for (const ReportedProgram& program : image.programs) {
        if (program.libraries.size() < 2) continue;
        programs.push_back(&program);
        table.front().push_back(escape_markup(program.title));
        for (const ReportedLibrary& library : program.libraries) {
            loads[{library.name + " " + library.release,
                   library.is_from_host() ? "added by the container runtime" : library.path}][&program] = library.via;
        }
    }
    for (auto& [copy, routes] : loads) {
        Strings& row = table.emplace_back(Strings{
            fmt::format("{} <span class=\"faint\">{}</span><small>{}</small>", escape_markup(before(copy.first, " ")),
                        escape_markup(after(copy.first, " ")), escape_markup(copy.second))});
        for (const ReportedProgram* program : programs) {
            row.push_back(routes.contains(program) ? toned("yes", routes[program]) : "");
        }
    }
    return table;
}

Table layer_table(const ShownImage& image) {
    std::uint64_t largest = 1;
    for (const ReportedLayer& layer : image.layers) largest = std::max(largest, layer.cuda_size);
    Table table{{"Layer", "Instruction", "Stored", "CUDA", ""}};
    for (const ReportedLayer& layer : image.layers) {
        const std::uint64_t cuda = layer.cuda_size;
        table.push_back({std::to_string(layer.number), escape_markup(shortened(layer.instruction, 160)),
                         human_size(layer.size), cuda == 0 ? "" : human_size(cuda),
                         fmt::format(R"(<div class="bar"><i style="width:{}%"></i></div>)", cuda * 100 / largest)});
    }
    return table;
}

std::string html_gpu(const GpuSupport& gpu) {
    const int dropped = driver_that_drops(Version::parse(after(gpu.arch, "_")).major());
    const std::string_view branch = before(gpu.driver, ".");
    std::string verdict = gpu.support == Support::no ? "no code" : "unknown";
    if (gpu.support == Support::partial) verdict = toned("warning", "in part");
    if (gpu.runs && branch.empty()) verdict = toned("yes", "has code");
    if (gpu.runs && !branch.empty()) {
        verdict = toned(
            "yes", dropped == 0 ? fmt::format("driver {}+", branch) : fmt::format("driver {}–{}", branch, dropped - 1));
    }
    return fmt::format("<div class=\"card {}\"><b>{}</b><span class=\"faint\">{}</span>{}</div>\n",
                       gpu.support == Support::no ? "no" : "", escape_markup(gpu.name), escape_markup(gpu.arch),
                       verdict);
}

std::string html_needs(const ShownImage& image) {
    if (!image.needs) return {};
    std::string out = "<h3>GPUs and drivers</h3>\n";
    for (const std::string& sentence : needs_of(image)) out += "<p>" + html_text(sentence) + "</p>\n";
    out += "<div class=\"gpus\">\n";
    for (const GpuSupport& gpu : image.needs->gpus) out += html_gpu(gpu);
    return out + "</div>\n";
}

std::string html_pools(const PoolTable& pools) {
    if (pools.rows.empty()) return {};
    std::string out = "<h3>Pools</h3>\n<div class=\"card pools\"><table>\n<tr><th>Image</th>";
    for (const auto& [name, hosts] : pools.columns) {
        out += fmt::format("<th>{}<small>{}</small></th>", escape_markup(name), escape_markup(hosts));
    }
    for (const PoolTable::Row& row : pools.rows) {
        out += fmt::format("</tr>\n<tr><td>{}</td>", escape_markup(row.image));
        for (const auto& [tone, text] : row.cells) {
            out += fmt::format(R"(<td class="{}"><span class="tone">{}</span><small>{}</small></td>)", tone,
                               escape_markup(before(text, ": ")), escape_markup(after(text, ": ")));
        }
    }
    return out + "</tr>\n</table></div>\n";
}

std::string html_affinity(const ShownImage& image) {
    Strings lines = needed_affinity(image);
    for (std::string& line : lines) line = escape_markup(line);
    return lines.empty() ? ""
                         : fmt::format("<h3>The node affinity that it needs</h3>\n<pre>{}</pre>\n", join(lines, "\n"));
}

std::string html_image(const ShownImage& image) {
    std::string out = fmt::format("<h2>{}</h2>\n<p>{}</p>\n", escape_markup(image.target),
                                  toned(verdict_name(verdict_of(image)), summary_of(image)));
    if (image.validation) return out + html_section("Stages", escaped(stage_table(*image.validation)));
    for (const ReportedFinding& finding : image.findings) out += html_finding(finding);
    for (const ReportedFinding& question : image.questions) out += html_question(question);
    for (const std::string& check : image.skipped) {
        out += "<p class=\"faint\">Skipped: " + html_text(check) + "</p>\n";
    }
    return out + html_section("CUDA installations", escaped(inventory_table(image))) + html_needs(image) +
           html_affinity(image) + html_section("What each program loads, and how it is found", loading_table(image)) +
           html_section("Layers", layer_table(image));
}

}  // namespace

std::string render_html(const AnyReport& report, const RenderOptions&) {
    const ShownImages images = images_of(report);
    std::string body;
    if (images.size() > 1) {
        body = fmt::format("<p>{}</p>\n", toned(verdict_name(worst_verdict(images)), summary_of(images)));
    }
    body += html_pools(PoolTable(images)) + html_section("Images", escaped(summary_table(images)));
    for (const ShownImage& image : images) body += html_image(image);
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
        images.size() == 1 ? escape_markup(images.front().target) : counted(images.size(), "image"), embedded::page_css,
        body);
}

}  // namespace imgcheck
