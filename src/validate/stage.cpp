#include "validate/stage.hpp"

#include "scan/results.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "validate/error_codes.hpp"

namespace imgcheck {
namespace {

/// Libraries say why they abort on either output, and seldom on its last line.
std::string loader_complaint(const ProcessResult& result) {
    static const Strings patterns{"*cannot open shared object*", "*undefined symbol*", "*version `*' not found*",
                                  "*Unable to load any of*", "*Could not load library*"};
    for (const std::string& line : words(result.errors + "\n" + result.output, "\n")) {
        if (matches_any(patterns, line) && !line.starts_with("imgcheck:") && !line.starts_with("failed ")) {
            return shortened(
                trim(replace_all(has(line, "with error: ") ? after(line, "with error: ") : line, "\x1b[m", "")), 300);
        }
    }
    return {};
}

}  // namespace

Strings Outcome::all(const std::string& word) const {
    Strings values;
    for (auto [at, end] = facts.equal_range(word); at != end; ++at) values.push_back(at->second);
    return values;
}

Outcome Outcome::of(const ProcessResult& result, std::string_view prefix) {
    Outcome outcome{Status::failed, result.timed_out ? "it hung, and was stopped at the time limit"
                                                     : "it crashed: " + result.failure()};
    outcome.signal = result.signal;
    for (std::string_view line : lines(result.output)) {
        if (!line.starts_with(prefix)) continue;
        line.remove_prefix(prefix.size());
        const std::string word(before(line, " "));
        const std::string rest(after(line, " "));
        if (is_one_of(word, {"passed", "failed", "skipped"})) {
            outcome.status = word == "passed" ? Status::passed : Status::failed;
            if (word == "skipped") outcome.status = Status::skipped;
            outcome.detail = shortened(rest, 500);
        } else if (const Strings fields = words(rest); word == "error" && fields.size() == 3) {
            outcome.code = static_cast<int>(parse_number(fields[1]).value_or(0));
            outcome.detail = explain_error(fields[0], outcome.code, fields[2]);
        } else {
            outcome.facts.emplace(word, rest);
        }
    }
    const std::string complaint = outcome.status == Status::failed ? loader_complaint(result) : "";
    if (!complaint.empty() && !has(outcome.detail, complaint)) outcome.detail += " (" + complaint + ")";
    return outcome;
}

bool has_failed_stage(const Json& validation) {
    return std::ranges::any_of(validation["stages"].items(),
                               [](const Json& stage) { return stage["status"].text() == "failed"; });
}

Json describe_stages(const std::string& target, const std::vector<StageResult>& stages) {
    static const Strings status_names{"passed", "failed", "skipped"};
    Json::Array described;
    std::map<Status, std::size_t> counts;
    bool has_kernel_run = false;
    for (const auto& [name, subject, outcome, device] : stages) {
        ++counts[outcome.status];
        has_kernel_run = has_kernel_run || (name == "kernel" && outcome.status == Status::passed);
        Json& stage =
            described.emplace_back(Json::Object{{"name", name},
                                                {"status", status_names.at(static_cast<std::size_t>(outcome.status))},
                                                {"detail", outcome.detail},
                                                {"subject", Json::or_null(subject)},
                                                {"device", device < 0 ? Json() : Json(device)}});
        if (name == "load" || name == "driver") stage.at("files") = outcome.all("file");
    }
    const std::string summary =
        fmt::format("{} passed, {} failed, {} skipped; {}", counts[Status::passed], counts[Status::failed],
                    counts[Status::skipped], has_kernel_run ? "the kernel ran on a GPU" : "no kernel ran on a GPU");
    return Json::Object{{"schema_version", schema_version},
                        {"target", target},
                        {"kernel_ran", has_kernel_run},
                        {"summary", summary},
                        {"stages", std::move(described)}};
}

}  // namespace imgcheck
