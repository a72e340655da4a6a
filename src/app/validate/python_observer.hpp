#pragma once

#include "support/file.hpp"
#include "validate/python_steps.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// Runs observe.py for the programs of one Python.
class PythonObserver {
public:
    /// The command among `runs`, if there is one, comes first. What it imports is then there for the others.
    PythonObserver(const Container& container, std::vector<const Run*> runs, std::optional<ProcessOwner> owner,
                   std::chrono::seconds time_limit, StageProgress progress);

    /// What each program loads.
    std::map<const Run*, Outcome> observe_loading();
    /// A matrix product and a convolution through the framework, on one GPU.
    Outcome observe_computing(const Run& run, int device) const;

private:
    const Run* parent_of(const Run& run) const;
    Json job_for(const Run& run, const char* action) const;
    Json loading_job(const Run& run, const std::map<const Run*, Outcome>& done) const;
    std::map<const Run*, Outcome> start(const Run& root, Json job, Environment environment) const;

    const Container& container_;
    std::vector<const Run*> runs_;
    std::optional<ProcessOwner> owner_;
    std::chrono::seconds time_limit_;
    StageProgress progress_;
    /// The command's imports, once they were seen to work.
    PythonSteps prefix_;
    /// For the code that Python compiles. Null in a container that has nowhere to write.
    std::unique_ptr<TemporaryDirectory> scratch_;
};

bool can_compute(const Program& program);

}  // namespace imgcheck
