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

Json sarif_result(const Json& image, const Json& finding) {
    Strings text{fmt::format("{}: {}", image["target"].text(), finding["message"].text())};
    append(text, details_of(finding));
    // In a message, brackets make links.
    for (std::string& line : text) {
        line = printable(line);
        for (const char* special : {"\\", "[", "]"}) line = replace_all(line, special, std::string("\\") + special);
    }
    const auto [file, line] = place_of(finding);
    Strings parts = words(file, "/");
    for (std::string& part : parts) part = percent_encode(part);
    const Json region = Json::Object{{"startLine", line},
                                     {"startColumn", 1},
                                     {"endLine", std::max(line, finding["location"]["end_line"].number())},
                                     {"endColumn", 2}};
    const Json physical =
        Json::Object{{"artifactLocation", Json::Object{{"uri", join(parts, "/")}}}, {"region", region}};
    Json result = Json::Object{
        {"ruleId", finding["rule"]},
        {"level", finding["severity"]},
        {"message", sarif_text(join(text, "\n"))},
        {"locations", Json::Array{Json::Object{{"physicalLocation", physical}}}},
        {"partialFingerprints", Json::Object{{"primaryLocationLineHash", fingerprint_of(image, finding)}}}};
    if (!finding["baseline"].is_null()) result.at("baselineState") = finding["baseline"].flag() ? "unchanged" : "new";
    return result;
}

}  // namespace

std::string render_sarif(const Json& report, const RenderOptions&) {
    Strings names;
    for (const Rule& rule : all_rules()) names.emplace_back(rule.name);
    Json::Array results;
    for (const Json& image : images_of(report)) {
        for (const Json& finding : image["findings"].items()) {
            add_unique(names, finding["rule"].text());
            results.push_back(sarif_result(image, finding));
        }
    }
    std::ranges::stable_sort(results, std::greater(),
                             [](const Json& result) { return parse_severity(result["level"].text()); });
    results.resize(std::min(results.size(), most_results));
    Json::Array rules;
    for (const std::string& name : names) rules.push_back(sarif_rule(name));
    const Json driver =
        Json::Object{{"name", "imgcheck"}, {"version", imgcheck_version()}, {"rules", std::move(rules)}};
    const Json run = Json::Object{{"tool", Json::Object{{"driver", driver}}}, {"results", std::move(results)}};
    return Json(Json::Object{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                             {"version", "2.1.0"},
                             {"runs", Json::Array{run}}})
        .pretty();
}

}  // namespace imgcheck
