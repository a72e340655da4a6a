#include "validate/stage.hpp"

#include <csignal>

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "validate/error_codes.hpp"

namespace imgcheck {
namespace {

/// Libraries say why they abort on either output, and seldom on its last line.
std::string loader_complaint(const ProcessResult& result) {
    static const Strings patterns{"*cannot open shared object*", "*undefined symbol*",       "*version `*' not found*",
                                  "*Unable to load any of*",     "*Could not load library*", "*fatal error: *"};
    std::string complaint;
    for (const std::string& line : words(result.errors + "\n" + result.output, "\n")) {
        if (!matches_any(patterns, line) || line.starts_with("imgcheck:") || line.starts_with("failed ")) continue;
        complaint = shortened(
            trim(replace_all(has(line, "with error: ") ? after(line, "with error: ") : line, "\x1b[m", "")), 300);
        // Many remark on the want of a driver and carry on, so any other complaint counts for more.
        if (!has(line, "libcuda.so")) break;
    }
    return complaint;
}

}  // namespace

Strings Outcome::all(const std::string& word) const {
    Strings values;
    for (auto [at, end] = facts.equal_range(word); at != end; ++at) values.push_back(at->second);
    return values;
}

Outcome Outcome::of(const ProcessResult& result, std::string_view prefix) {
    const bool has_hung = result.timed_out || result.signal == SIGALRM;
    Outcome outcome{Status::failed,
                    has_hung ? "it hung, and was stopped at the time limit" : "it crashed: " + result.failure()};
    outcome.signal = result.signal;
    for (std::string_view line : lines(result.output)) {
        if (!line.starts_with(prefix)) continue;
        line.remove_prefix(prefix.size());
        const std::string word(before(line, " "));
        const std::string rest(after(line, " "));
        if (is_one_of(word, {"passed", "failed", "skipped", "wrong"})) {
            outcome.status = word == "passed" ? Status::passed : Status::failed;
            if (word == "skipped") outcome.status = Status::skipped;
            outcome.detail = shortened(rest, 1200);
            outcome.is_wrong_result = word == "wrong";
            outcome.is_complete = true;
        } else if (const Strings fields = words(rest); word == "error" && fields.size() == 3) {
            outcome.code = static_cast<int>(parse_number(fields[1]).value_or(0));
            outcome.facts.emplace("source", fields[0]);
            outcome.detail = explain_error(fields[0], outcome.code, fields[2]);
        } else {
            outcome.facts.emplace(word, rest);
        }
    }
    // An extension module may print its reason, and raise an exception with no text.
    if (outcome.detail.ends_with("Error:") && !trim(result.errors).empty()) outcome.detail += " " + result.failure();
    const std::string complaint = loader_complaint(result);
    if (!complaint.empty()) outcome.facts.emplace("complaint", complaint);
    if (outcome.status == Status::failed && !has(outcome.detail, complaint)) outcome.detail += " (" + complaint + ")";
    return outcome;
}

Validation describe_stages(const std::string& target, const std::vector<StageResult>& stages) {
    Validation validation{.target = target};
    std::map<Status, std::size_t> counts;
    std::size_t tolerated = 0;
    for (const StageResult& result : stages) {
        const Outcome& outcome = result.outcome;
        ++counts[outcome.status];
        if (result.name == "kernel" && outcome.status == Status::passed) validation.kernel_ran = true;
        ReportedStage stage{result.name, outcome.status, outcome.detail, result.subject};
        if (result.device >= 0) stage.device = result.device;
        if (is_one_of(result.name, {"load", "driver"})) stage.files = outcome.all("file");
        if (!result.tolerated.empty()) stage.tolerated = result.tolerated;
        tolerated += stage.tolerated ? 1 : 0;
        validation.stages.push_back(std::move(stage));
    }
    validation.summary =
        fmt::format("{} passed, {} failed{}, {} skipped; {}", counts[Status::passed], counts[Status::failed],
                    tolerated == 0 ? "" : fmt::format(" ({} tolerated)", tolerated), counts[Status::skipped],
                    validation.kernel_ran ? "the kernel ran on a GPU" : "no kernel ran on a GPU");
    return validation;
}

}  // namespace imgcheck
