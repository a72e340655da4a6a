// GitLab's code quality report. Whatever it lists counts as a defect, so it has no entry for a pass.
#include "report/content.hpp"

namespace imgcheck {

std::string render_gitlab(const AnyReport& report, const RenderOptions& options) {
    Json::Array issues;
    for (const ShownImage& image : images_of(report)) {
        for (const ReportedFinding& finding : remarks_on(image, options)) {
            const char* lesser = finding.severity == Severity::warning ? "minor" : "info";
            const SourceLocation place = place_of(finding);
            issues.emplace_back(Json::Object{
                {"description", printable(fmt::format("{}: {}", image.target, finding.message))},
                {"check_name", finding.rule},
                {"fingerprint", finding.fingerprint},
                {"severity", finding.severity == Severity::error ? "critical" : lesser},
                {"location", Json::Object{{"path", place.file}, {"lines", Json::Object{{"begin", place.line}}}}}});
        }
    }
    return Json(std::move(issues)).pretty();
}

}  // namespace imgcheck
