// GitLab's code quality report.
#include "report/content.hpp"

namespace imgcheck {

std::string render_gitlab(const Json& report, const RenderOptions&) {
    Json::Array issues;
    for (const Json& image : images_of(report)) {
        for (const Json& finding : image["findings"].items()) {
            const std::string& severity = finding["severity"].text();
            const char* lesser = severity == "warning" ? "minor" : "info";
            const auto [file, line] = place_of(finding);
            issues.emplace_back(Json::Object{
                {"description", printable(fmt::format("{}: {}", image["target"].text(), finding["message"].text()))},
                {"check_name", finding["rule"]},
                {"fingerprint", fingerprint_of(image, finding)},
                {"severity", severity == "error" ? "critical" : lesser},
                {"location", Json::Object{{"path", file}, {"lines", Json::Object{{"begin", line}}}}}});
        }
    }
    return Json(std::move(issues)).pretty();
}

}  // namespace imgcheck
