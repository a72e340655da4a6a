// GitHub Actions' workflow commands, which become annotations.
#include "report/content.hpp"

namespace imgcheck {
namespace {

/// The runner also obeys `##[command]` anywhere in a line.
std::string command_data(std::string_view text) {
    return replace_all(replace_all(printable(text), "%", "%25"), "##[", "## [");
}

std::string command_property(std::string_view text) {
    return replace_all(replace_all(command_data(text), ":", "%3A"), ",", "%2C");
}

}  // namespace

std::string render_github(const AnyReport& report, const RenderOptions& options) {
    std::string out;
    for (const ShownImage& image : images_of(report)) {
        for (const ReportedFinding& finding : remarks_on(image, options)) {
            const bool is_notice = finding.is_in_baseline() || finding.severity == Severity::note;
            const SourceLocation place = place_of(finding);
            out += fmt::format(
                "::{} {}title={}::{}", is_notice ? "notice" : severity_name(finding.severity),
                finding.location ? fmt::format("file={},line={},", command_property(place.file), place.line) : "",
                command_property(fmt::format("{} in {}", finding.rule, image.target)), command_data(finding.message));
            for (const std::string& detail : details_of(finding)) out += "%0A" + command_data(detail);
            out += '\n';
        }
        if (image.validation) continue;
        out += fmt::format("::notice title={}::{}\n", command_property("verdict in " + image.target),
                           command_data(summary_of(image)));
    }
    return out;
}

}  // namespace imgcheck
