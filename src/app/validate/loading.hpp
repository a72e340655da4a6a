#pragma once

#include "validate/driver_check.hpp"
#include "validate/python_observer.hpp"

namespace imgcheck {

/// The `load` stage of each program that is worth watching.
class Loading {
public:
    struct Result {
        const Run* run;
        /// Its "file" facts are NVIDIA's libraries.
        StageResult stage;
        /// The program itself loaded, whatever became of its features.
        bool has_loaded = false;
    };

    Loading(const Container& container, const Blame& blame, const DriverCheck& driver, std::chrono::seconds time_limit,
            const StageProgress& progress);

    const std::vector<Result>& results() const { return results_; }
    /// Null for a program that is not Python's, or was not watched.
    const PythonObserver* observer_of(const Run& run) const;

private:
    std::vector<const Run*> watched_runs() const;
    Result interpret(const Run& run, Outcome outcome) const;

    const Container& container_;
    const Blame& blame_;
    const DriverCheck& driver_;
    std::deque<PythonObserver> observers_;
    std::map<const Run*, const PythonObserver*> observer_of_;
    std::vector<Result> results_;
};

}  // namespace imgcheck
