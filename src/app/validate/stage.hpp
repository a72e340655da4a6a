#pragma once

#include <map>

#include "engine/process.hpp"
#include "report/report.hpp"

namespace imgcheck {

/// What was seen.
struct Outcome {
    Status status = Status::passed;
    std::string detail;
    /// The driver's or a library's error code, if that is why it failed.
    int code = 0;
    /// The child's other lines, by their first word, such as "file", "version", "device" or "feature".
    std::multimap<std::string, std::string> facts;
    /// The signal that ended it, or 0.
    int signal = 0;
    /// The GPU computed something else than the CPU.
    bool is_wrong_result = false;
    /// The child said how it ended.
    bool is_complete = false;

    Strings all(const std::string& word) const;
    /// Reads the protocol of the probe and of observe.py from the lines of the output that start with `prefix`.
    static Outcome of(const ProcessResult& result, std::string_view prefix = {});
};

struct StageResult {
    /// Stable, for scripts.
    std::string name;
    /// The program or library that it is about, if it is run for several.
    std::string subject;
    Outcome outcome;
    /// The GPU's index, or -1.
    int device = -1;
    /// For a failure that does not fail the run, what follows "tolerated, because".
    std::string tolerated;
};

/// Told what is about to be checked.
using StageProgress = std::function<void(const std::string&)>;
/// What starts such a line on standard error.
constexpr std::string_view progress_mark = "imgcheck: checking ";

Validation describe_stages(const std::string& target, const std::vector<StageResult>& stages);

}  // namespace imgcheck
