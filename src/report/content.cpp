#include "report/content.hpp"

#include "support/sha256.hpp"

namespace imgcheck {
namespace {

Json failure_finding(const std::string& rule, const std::string& message, const std::string& help) {
    return Json::Object{{"rule", rule},
                        {"severity", "error"},
                        {"message", message},
                        {"help", help},
                        {"fingerprint", short_digest(rule + message)}};
}

Json image_of_validation(const Json& report) {
    Json image = report;
    image.at("findings") = Json::Array();
    for (const Json& stage : report["stages"].items()) {
        if (stage["status"].text() != "failed") continue;
        image.at("findings")
            .push(failure_finding("validate-" + stage["name"].text(),
                                  fmt::format("{}: {}", stage_title(stage), stage["detail"].text()), ""));
    }
    return image;
}

/// "sm_50 (GTX 750) to sm_90 (H100)", for each unbroken run of GPUs.
std::string gpu_ranges(const Json::Array& gpus) {
    Strings ranges;
    const auto runs = [](const Json& gpu) { return gpu["runs"].flag(); };
    const auto title = [](const Json& gpu) { return fmt::format("{} ({})", gpu["arch"].text(), gpu["name"].text()); };
    for (auto first = std::ranges::find_if(gpus, runs); first != gpus.end();) {
        const auto end = std::find_if_not(first, gpus.end(), runs);
        if (end == gpus.end()) {
            ranges.push_back(title(*first) + " and later");
        } else {
            ranges.push_back(end - first == 1 ? title(*first) : title(*first) + " to " + title(*std::prev(end)));
        }
        first = std::find_if(end, gpus.end(), runs);
    }
    return ranges.empty() ? "none that imgcheck knows" : join(ranges, ", ");
}

std::string verdict_on(const Json& gpu, const std::string& driver) {
    if (!gpu["runs"].flag()) return "no code for it, limited by " + gpu["limited_by"].text();
    if (driver.empty()) return fmt::format("has code for it, and needs driver {} or later", gpu["driver"].text());
    return gpu["driver_suffices"].flag()
               ? fmt::format("has code for it, and driver {} will do", driver)
               : fmt::format("has code for it, but needs driver {} and not {}", gpu["driver"].text(), driver);
}

}  // namespace

Json::Array images_of(const Json& report) {
    if (report["stages"].is_array()) return {image_of_validation(report)};
    Json::Array images = report["images"].items();
    for (Json& image : images) {
        if (image["error"].is_string()) {
            image.at("findings").push(failure_finding("unreadable-image", image["error"].text(), ""));
        }
    }
    return images;
}

std::size_t count_findings(const Json& image, std::string_view severity) {
    return static_cast<std::size_t>(std::ranges::count_if(
        image["findings"].items(), [&](const Json& finding) { return finding["severity"].text() == severity; }));
}

bool is_failing(const Json& finding, const RenderOptions& options) {
    const std::string& severity = finding["severity"].text();
    return !finding["baseline"].flag() && options.fail_on != "never" &&
           (severity == "error" || severity == options.fail_on);
}

std::string summary_of(const Json& image) {
    if (image["summary"].is_string()) return image["summary"].text();
    if (image["error"].is_string()) return "could not be read";
    const Json::Array& findings = image["findings"].items();
    const auto count_with = [&](const auto& test) {
        return static_cast<std::size_t>(std::ranges::count_if(findings, test));
    };
    const std::size_t errors = count_findings(image, "error");
    std::string text = errors == 0 ? "no errors" : counted(errors, "error");
    if (const std::size_t warnings = count_findings(image, "warning")) text += ", " + counted(warnings, "warning");
    if (const std::size_t fixable = count_with([](const Json& one) { return one["fix"].is_object(); })) {
        text += fmt::format(" ({} fixable with `imgcheck fix`)", fixable);
    }
    if (const std::size_t known =
            count_with([](const Json& one) { return one["baseline"].flag() && one["severity"].text() != "note"; })) {
        text += fmt::format(", {} in the baseline", known);
    }
    if (const std::size_t ignored = image["ignored"].items().size()) text += fmt::format(", {} ignored", ignored);
    if (const std::size_t skipped = image["skipped"].items().size()) {
        text += fmt::format(", {} skipped", counted(skipped, "check"));
    }
    return text;
}

Strings details_of(const Json& finding) {
    Strings details;
    if (finding["chain"].is_string()) details.push_back(finding["chain"].text());
    for (const std::string& note : finding["notes"].texts()) details.push_back("note: " + note);
    const Strings help = finding["fix"].is_object() ? finding["fix"]["lines"].texts() : Strings{finding["help"].text()};
    for (const std::string& line : help) {
        if (!line.empty()) details.push_back("help: " + line);
    }
    if (finding["command"].is_string()) {
        details.push_back(fmt::format("help: RUN {}  # not simulated", finding["command"].text()));
    }
    return details;
}

std::string stage_title(const Json& stage) {
    std::string title = stage["name"].text();
    if (stage["subject"].is_string()) title += " " + stage["subject"].text();
    return stage["device"].is_null() ? title : fmt::format("{} on GPU {}", title, stage["device"].number());
}

std::pair<std::string, std::int64_t> place_of(const Json& finding) {
    const Json& location = finding["location"];
    return location.is_object() ? std::pair(location["file"].text(), location["line"].number())
                                : std::pair<std::string, std::int64_t>("Dockerfile", 1);
}

std::string fingerprint_of(const Json& image, const Json& finding) {
    return short_digest(image["target"].text() + finding["fingerprint"].text());
}

Table inventory_table(const Json& image) {
    Table table{{"CUDA", "Root", "Source", "Size", "Layer", "Used by"}};
    for (const char* list : {"cuda", "add_ons"}) {
        for (const Json& installation : image[list].items()) {
            const Strings contents = installation["contents"].texts();
            const Strings users = installation["used_by"].texts();
            const std::string& root = installation["root"].text();
            const std::string version = installation["version"].text().empty() ? "?" : installation["version"].text();
            table.push_back(
                {contents.empty() ? version : listing(contents, 2),
                 root == image["default_cuda"].text() && root != "/usr/local/cuda" ? root + " (= /usr/local/cuda)"
                                                                                   : root,
                 installation["source"].text(), human_size(static_cast<std::uint64_t>(installation["size"].number())),
                 installation["layer"].is_null() ? "-" : std::to_string(installation["layer"].number()),
                 users.empty() ? "-" : listing(users, 2)});
        }
    }
    return table.size() > 1 ? table : Table();
}

Table stage_table(const Json& image) {
    Table table{{"Status", "Stage", "Detail"}};
    for (const Json& stage : image["stages"].items()) {
        table.push_back({stage["status"].text(), stage_title(stage), stage["detail"].text()});
    }
    return table.size() > 1 ? table : Table();
}

Table summary_table(const Json::Array& images) {
    Table table{{"Image", "CUDA", "Driver", "Result"}};
    for (const Json& image : images) {
        Strings versions;
        for (const Json& installation : image["cuda"].items()) add_unique(versions, installation["version"].text());
        const std::string& driver = image["needs"]["driver"].text();
        table.push_back({image["target"].text(), versions.empty() ? "-" : join(versions, ", "),
                         driver.empty() ? "-" : driver, summary_of(image)});
    }
    return images.size() > 1 ? table : Table();
}

Strings needs_of(const Json& image) {
    const Json& needs = image["needs"];
    if (!needs.is_object()) return {};
    Strings limits;
    for (const Json& gpu : needs["gpus"].items()) {
        if (gpu["limited_by"].is_string()) add_unique(limits, gpu["limited_by"].text());
    }
    Strings sentences;
    if (needs["driver"].is_string()) sentences.push_back(fmt::format("Driver: {} or later", needs["driver"].text()));
    sentences.push_back(fmt::format("GPUs: {}{}", gpu_ranges(needs["gpus"].items()),
                                    limits.empty() ? "" : ", limited by " + listing(limits)));
    for (const Json& gpu : needs["targets"].items()) {
        sentences.push_back(fmt::format("{}: {}", gpu["name"].text(), verdict_on(gpu, image["host"]["driver"].text())));
    }
    return sentences;
}

std::string escape_markup(std::string_view text) {
    std::string out;
    for (const char c :
         replace_all(replace_all(printable(text), "\xef\xbf\xbe", "\\ufffe"), "\xef\xbf\xbf", "\\uffff")) {
        out += has("<>&\"'", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return out;
}

}  // namespace imgcheck
