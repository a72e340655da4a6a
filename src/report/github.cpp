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

std::string render_github(const Json& report, const RenderOptions&) {
    std::string out;
    for (const Json& image : images_of(report)) {
        for (const Json& finding : image["findings"].items()) {
            const std::string& severity = finding["severity"].text();
            const bool is_notice = finding["baseline"].flag() || !is_one_of(severity, {"error", "warning"});
            const auto [file, line] = place_of(finding);
            out += fmt::format(
                "::{} {}title={}::{}", is_notice ? "notice" : severity,
                finding["location"].is_object() ? fmt::format("file={},line={},", command_property(file), line) : "",
                command_property(fmt::format("{} in {}", finding["rule"].text(), image["target"].text())),
                command_data(finding["message"].text()));
            for (const std::string& detail : details_of(finding)) out += "%0A" + command_data(detail);
            out += '\n';
        }
    }
    return out;
}

}  // namespace imgcheck
