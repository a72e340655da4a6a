// One suite for each image. GitLab drops cases with the same name, and shows only the text of a case's child.
#include "report/pool_table.hpp"
#include "report/results.hpp"

namespace imgcheck {
namespace {

struct TestCase {
    std::string name;
    /// "failure", "error", "skipped", "system-out", or empty.
    std::string outcome;
    Strings text;
};

std::vector<TestCase> stage_cases(const Validation& validation) {
    std::vector<TestCase> cases;
    for (const ReportedStage& stage : validation.stages) {
        const char* lesser = stage.status == Status::skipped ? "skipped" : "system-out";
        cases.push_back({stage_title(stage), stage.fails_run() ? "failure" : lesser, {stage_account(stage)}});
    }
    return cases;
}

std::vector<TestCase> test_cases(const ShownImage& image, const RenderOptions& options) {
    if (image.validation) return stage_cases(*image.validation);
    std::vector<TestCase> cases;
    for (const ReportedFinding& finding : image.findings) {
        const char* outcome = is_failing(finding, options.fail_on) ? "failure" : "system-out";
        TestCase& added = cases.emplace_back(TestCase{
            fmt::format("{}: {}", finding.rule, finding.message), image.error ? "error" : outcome, {finding.message}});
        append(added.text, details_of(finding));
    }
    for (const ReportedFinding& question : image.questions) {
        cases.push_back({"unproven: " + question.message,
                         requires_proof(options.fail_on, options.is_strict) ? "failure" : "skipped",
                         {question_account(question)}});
    }
    for (const ReportedPool& pool : image.pools) {
        if (pool.status == PoolStatus::excluded) continue;
        const bool fails = std::ranges::any_of(image.findings, [&](const ReportedFinding& finding) {
            return is_failing(finding, options.fail_on) && contains(finding.pools, pool.name);
        });
        const char* lesser = pool.status == PoolStatus::unknown ? "skipped" : "system-out";
        cases.push_back({"pool " + pool.name,
                         fails && pool.status != PoolStatus::passed ? "failure" : lesser,
                         {cell_of(pool).text}});
    }
    for (const std::string& check : image.skipped) cases.push_back({check, "skipped", {check}});
    if (verdict_of(image) == Verdict::passed) cases.push_back({"no errors", "system-out", {summary_of(image)}});
    return cases;
}

}  // namespace

std::string render_junit(const AnyReport& report, const RenderOptions& options) {
    std::string out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"imgcheck\">\n";
    for (const ShownImage& image : images_of(report)) {
        const std::string target = escape_markup(image.target);
        std::vector<TestCase> cases = test_cases(image, options);
        const auto count = [&](const char* outcome) { return std::ranges::count(cases, outcome, &TestCase::outcome); };
        out += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
                           target, cases.size(), count("failure"), count("error"), count("skipped"));
        if (!image.validation) {
            out += fmt::format("    <properties><property name=\"verdict\" value=\"{}\"/></properties>\n",
                               verdict_name(verdict_of(image)));
        }
        Strings names;
        for (auto& [name, outcome, text] : cases) {
            names.push_back(name);
            if (const auto times = std::ranges::count(names, name); times > 1) name += fmt::format(" ({})", times);
            for (std::string& line : text) line = escape_markup(line);
            out += fmt::format(R"(    <testcase classname="{}" name="{}" time="0">)", target, escape_markup(name));
            const std::string attribute =
                outcome.empty() || outcome == "system-out" ? "" : fmt::format(" message=\"{}\"", text.front());
            if (!outcome.empty()) out += fmt::format("<{0}{1}>{2}</{0}>", outcome, attribute, join(text, "\n"));
            out += "</testcase>\n";
        }
        out += "  </testsuite>\n";
    }
    return out + "</testsuites>\n";
}

}  // namespace imgcheck
