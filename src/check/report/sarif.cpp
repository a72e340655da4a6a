// SARIF 2.1.0, within GitHub's limits. A location must be a file in the repository: `image:tag` would read as a URI
// scheme and fail the upload.
#include "registry/url.hpp"
#include "report/content.hpp"
#include "rules/rule.hpp"
#include "support/version.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_results = 25'000;

Json sarif_text(std::string_view text) { return Json::Object{{"text", text}}; }

Json sarif_rule(const std::string& name) {
    const Rule* rule = find_first(all_rules(), [&](const Rule& one) { return one.name == name; });
    const std::string summary = rule ? std::string(rule->summary) : replace_all(name, "-", " ");
    const std::string explanation = rule ? std::string(trim(rule->explanation)) : summary;
    return Json::Object{
        {"id", name},
        {"shortDescription", sarif_text(summary)},
        {"fullDescription", sarif_text(shortened(replace_all(before(explanation, "\n\n"), "\n", " "), 1000))},
        {"help", Json::Object{{"text", explanation}, {"markdown", explanation}}}};
}

Json sarif_result(const ShownImage& image, const ReportedFinding& finding) {
    Strings text{fmt::format("{}: {}", image.target, finding.message)};
    append(text, details_of(finding));
    // In a message, brackets make links.
    for (std::string& line : text) {
        line = printable(line);
        for (const char* special : {"\\", "[", "]"}) line = replace_all(line, special, std::string("\\") + special);
    }
    const SourceLocation place = place_of(finding);
    Strings parts = words(place.file, "/");
    for (std::string& part : parts) part = percent_encode(part);
    const Json region = Json::Object{{"startLine", place.line},
                                     {"startColumn", 1},
                                     {"endLine", std::max(place.line, place.end_line)},
                                     {"endColumn", 2}};
    const Json physical =
        Json::Object{{"artifactLocation", Json::Object{{"uri", join(parts, "/")}}}, {"region", region}};
    Json result = Json::Object{{"ruleId", finding.rule},
                               {"level", severity_name(finding.severity)},
                               {"message", sarif_text(join(text, "\n"))},
                               {"locations", Json::Array{Json::Object{{"physicalLocation", physical}}}},
                               {"partialFingerprints", Json::Object{{"primaryLocationLineHash", finding.fingerprint}}}};
    if (finding.baseline) result.at("baselineState") = finding.is_in_baseline() ? "unchanged" : "new";
    return result;
}

Json sarif_verdicts(const ShownImages& images) {
    Json::Array each;
    for (const ShownImage& image : images) {
        each.emplace_back(
            Json::Object{{"target", printable(image.target)}, {"verdict", verdict_name(verdict_of(image))}});
    }
    return Json::Object{{"verdict", verdict_name(worst_verdict(images))}, {"images", std::move(each)}};
}

}  // namespace

std::string render_sarif(const AnyReport& report, const RenderOptions& options) {
    Strings names;
    for (const Rule& rule : all_rules()) names.emplace_back(rule.name);
    ShownImages images = images_of(report);
    const Json verdicts = sarif_verdicts(images);
    for (ShownImage& image : images) {
        image.findings = remarks_on(image, options);
        for (const ReportedFinding& finding : image.findings) add_unique(names, finding.rule);
    }
    Json::Array results;
    for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
        for (const ShownImage& image : images) {
            for (const ReportedFinding& finding : image.findings) {
                if (finding.severity == severity && results.size() < most_results) {
                    results.push_back(sarif_result(image, finding));
                }
            }
        }
    }
    Json::Array rules;
    for (const std::string& name : names) rules.push_back(sarif_rule(name));
    const Json driver =
        Json::Object{{"name", "imgcheck"}, {"version", imgcheck_version()}, {"rules", std::move(rules)}};
    Json run = Json::Object{{"tool", Json::Object{{"driver", driver}}}, {"results", std::move(results)}};
    if (std::holds_alternative<Report>(report)) run.at("properties") = verdicts;
    return Json(Json::Object{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                             {"version", "2.1.0"},
                             {"runs", Json::Array{run}}})
        .pretty();
}

}  // namespace imgcheck
