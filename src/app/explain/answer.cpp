#include "explain/answer.hpp"

#include "packages/suppliers.hpp"
#include "report/terminal.hpp"

namespace imgcheck {
namespace {

bool has_page(const Sighting& sighting, std::string_view name) {
    return std::ranges::count(sighting.pages, name, &Page::name) > 0;
}

void write_heading(Terminal& out, const Sighting& sighting) {
    const std::string subject = sighting.subject();
    out.gap();
    out.line("strong", fmt::format("Line {}: {}{}", sighting.line, sighting.words,
                                   has(sighting.words, subject) ? "" : " " + shortened(subject, 100)));
    out.gap();
}

void write_page(Terminal& out, const Page& page) {
    out.gap();
    out.line("strong", page.name, ": " + std::string(page.summary));
    for (const std::string_view line : lines(page.explanation)) out.plain(line);
}

void write_causes(Terminal& out, const Sighting& sighting) {
    if (const std::string package = packages_with(sighting.library).apt;
        sighting.pages.front()->name == "missing-library" && !package.empty()) {
        out.gap();
        out.plain(fmt::format("On Debian and Ubuntu, the package `{}` holds {}.", package, sighting.library));
    }
    if (sighting.pages.size() == 1) return;
    out.gap();
    out.plain("The same message can have other causes. Add `--image IMAGE` to learn which it is:");
    const std::string others = page_list({sighting.pages.begin() + 1, sighting.pages.end()});
    for (const std::string_view line : lines(others)) out.plain(line);
}

/// Whether `text` holds `name`, and not only a longer name such as libcudnn.so.9 for libcudnn.so.
bool names_whole(std::string_view text, const std::string& name) {
    const Strings names = words(text, " `'\",:;()/");
    return contains(names, name) || contains(names, name + ".");
}

bool mentions(const ReportedFinding& finding, const std::string& name) {
    return finding.library == name || contains(finding.libraries, name) ||
           names_whole(finding.message + " " + join(finding.notes, " "), name);
}

}  // namespace

bool explains(const ReportedFinding& finding, const Sighting& sighting) {
    // Other notes state facts. These two are about failures that the image's own command does not meet.
    if (finding.severity == Severity::note && !is_one_of(finding.rule, {"unreached-module", "stale-cache"})) {
        return false;
    }
    const bool is_candidate = has_page(sighting, finding.rule);
    if (!sighting.library.empty()) {
        const bool is_subject = finding.library == sighting.library || contains(finding.libraries, sighting.library);
        return is_subject ||
               ((is_candidate || finding.severity == Severity::note) && mentions(finding, sighting.library));
    }
    if (!sighting.module.empty()) {
        return finding.rule == "broken-venv" || (is_candidate && mentions(finding, sighting.module));
    }
    if (!sighting.attribute.empty()) {
        const Strings names = words(finding.message + " " + join(finding.notes, " "), " `.,");
        return is_candidate && contains(names, sighting.attribute);
    }
    if (!sighting.symbol.empty()) {
        // A finding names only the first few symbols, so a rule that knows this very kind of symbol counts too.
        return mentions(finding, sighting.symbol) || (is_candidate && finding.rule != "undefined-symbol");
    }
    return is_candidate;
}

namespace {

/// The flags without which a possible cause was not checked.
Strings missing_flags(const Sighting& sighting, const ImageReport& image) {
    Strings flags;
    const bool has_gpu = image.needs && !image.needs->targets.empty();
    if (image.needs && !has_gpu && has_page(sighting, "gpu-unsupported")) flags.emplace_back("--gpu");
    const std::string_view likeliest = sighting.pages.front()->name;
    if (image.host.driver.empty() && is_one_of(likeliest, {"driver-too-old", "runtime-requirement"})) {
        flags.emplace_back("--driver");
    }
    return flags;
}

std::string_view verdict_for(Topic::Kind kind) {
    switch (kind) {
    case Topic::Kind::host:
        return "Nothing in the image causes this, so the host is at fault, or the way the container was started.";
    case Topic::Kind::build: return "Nothing in the image explains this. It comes from compiling or installing.";
    case Topic::Kind::program: return "Nothing in the image explains this. It arises as the program runs.";
    case Topic::Kind::harmless: break;
    }
    return "This message is harmless.";
}

void write_verdict(Terminal& out, const Sighting& sighting, const ImageReport& image) {
    const auto* const* other_cause = find_first(sighting.pages, [](const Page* page) { return page->topic; });
    if (const Strings flags = missing_flags(sighting, image); !flags.empty()) {
        out.plain(fmt::format("This depends on the host. Give {} to compare the image with it.", code_listing(flags)));
        for (const std::string& sentence : needs_of(image)) out.plain(sentence);
    } else if (other_cause) {
        out.plain(verdict_for((*other_cause)->topic->kind));
        write_page(out, **other_cause);
    } else {
        out.plain("imgcheck finds nothing in the image that explains this. If the container was started with another");
        out.plain("command, user or variables, give them with `--entrypoint`, `--user` and `--env`. A mount may also");
        out.plain("have hidden or replaced files. The usual cause is this:");
        write_page(out, *sighting.pages.front());
    }
}

}  // namespace

std::string page_text(const Page& page) {
    std::string text = fmt::format("{}: {}\n{}", page.name, page.summary, page.explanation);
    if (!page.symptoms.empty()) text += "\nSeen as:\n  " + replace_all(join(page.symptoms, "\n  "), "*", "…") + "\n";
    return text;
}

std::string page_list(const std::vector<const Page*>& pages) {
    Table table;
    for (const Page* page : pages) table.push_back({"  " + std::string(page->name), std::string(page->summary)});
    Terminal out(false);
    out.table(table);
    return out.take();
}

std::string explain_errors(const std::vector<Sighting>& sightings) {
    Terminal out(false);
    std::vector<const Page*> shown;
    for (const Sighting& sighting : sightings) {
        if (sightings.size() > 1 || sighting.line > 1) write_heading(out, sighting);
        const Page* page = sighting.pages.front();
        if (contains(shown, page)) {
            out.plain(fmt::format("{}: {} (see above)", page->name, page->summary));
        } else {
            write_page(out, *page);
            shown.push_back(page);
        }
        write_causes(out, sighting);
    }
    return out.take();
}

std::string explain_errors(const std::vector<Sighting>& sightings, const ImageReport& image,
                           const RenderOptions& options) {
    Terminal out(options.color);
    ReportedFindings findings = image.findings;
    append(findings, image.ignored);
    std::vector<const ReportedFinding*> shown;
    for (const Sighting& sighting : sightings) {
        write_heading(out, sighting);
        bool is_explained = false;
        for (const ReportedFinding& finding : findings) {
            if (!explains(finding, sighting)) continue;
            is_explained = true;
            if (contains(shown, &finding)) {
                out.plain(fmt::format("The {} finding above explains this too.", finding.rule));
                continue;
            }
            out.finding(finding);
            shown.push_back(&finding);
        }
        if (!is_explained) write_verdict(out, sighting, image);
    }
    const auto others = std::ranges::count_if(
        findings.begin(), findings.begin() + std::ssize(image.findings), [&](const ReportedFinding& finding) {
            return finding.severity == Severity::error && !contains(shown, &finding);
        });
    if (others > 0) {
        out.gap();
        out.plain(fmt::format("The image also has {}, which `imgcheck scan` shows.",
                              counted(static_cast<std::size_t>(others), "other error")));
    }
    return out.take();
}

}  // namespace imgcheck
