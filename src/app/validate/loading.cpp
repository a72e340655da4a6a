#include "validate/loading.hpp"

#include "cuda/driver.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "validate/command_check.hpp"
#include "validate/native_observer.hpp"

namespace imgcheck {
namespace {

/// Why its loads cannot be watched at all, or nothing.
std::string reason_not_to_watch(const Container& container, const Program& program) {
    if (!program.skipped.empty()) return program.skipped;
    if (program.description && !program.python && program.description->kernels.empty()) {
        return program.description->title + " opens its libraries only once it has a device";
    }
    const bool is_python_command = program.python && program.role == Role::application;
    return is_python_command && steps_of(container, program).empty() ? "it is not seen to import another package" : "";
}

/// What the check needs and this machine lacks, if that is all that the message complains of.
std::string absent_prerequisite(const std::string& message, const DriverCheck& driver) {
    static const Strings of_driver{"*libcuda.so*",
                                   "*libnvidia-ml.so*",
                                   "*NVML Shared Library Not Found*",
                                   "*stub library*",
                                   "*driver version is insufficient*",
                                   "*Found no NVIDIA driver*"};
    static const Strings of_device{"*no CUDA-capable device*", "*No CUDA GPUs are available*", "*CUDA_ERROR_NO_DEVICE*",
                                   "*Driver Not Loaded*", "*Found no NVIDIA driver*"};
    if (!driver.is_real && matches_any(of_driver, message)) return "the driver";
    const DriverLibrary* part = driver.gpus.empty() ? absent_driver_part(message) : nullptr;
    if (part) return fmt::format("the driver's {}", part->soname);
    return driver.gpus.empty() && matches_any(of_device, message) ? "a GPU" : "";
}

/// Leaves NVIDIA's libraries as the "file" facts, and returns the number of the program's other files with GPU code.
/// Of those that were in the process before, only the ones that the program would have loaded itself are its own.
std::size_t keep_cuda_files(const Container& container, const Run& run, Outcome& outcome) {
    Strings files = outcome.all("file");
    for (const std::string& path : outcome.all("inherited")) {
        const bool is_foreseen = std::ranges::count(run.resolution.objects, path, &LoadedObject::real_path) > 0;
        if (is_foreseen || is_within(path, run.program.directory)) files.push_back(path);
    }
    std::ranges::sort(files);
    outcome.facts.erase("file");
    std::size_t others = 0;
    for (const std::string& path : files) {
        const ElfFacts* elf = container.tree.find(path).elf();
        if (is_cuda_library(path)) {
            outcome.facts.emplace("file", path);
        } else if (elf && !elf->device_code.empty()) {
            ++others;
        }
    }
    return others;
}

/// A stage that loaded nothing has not passed.
void describe_success(const Container& container, const Run& run, std::size_t with_kernels, Outcome& outcome) {
    const Program& program = run.program;
    const std::size_t libraries = outcome.facts.count("file");
    Strings loaded;
    if (libraries > 0) loaded.push_back(counted(libraries, "CUDA library", "CUDA libraries"));
    if (with_kernels > 0) loaded.push_back(counted(with_kernels, "file") + " with kernels");
    outcome.detail = "it loads " + listing(loaded);
    if (program.python && program.role == Role::application) {
        const auto count = std::ranges::count(steps_of(container, program), "", &PythonStep::attribute);
        const std::string imports = counted(static_cast<std::size_t>(count), "module") + " of other packages";
        outcome.detail = loaded.empty() ? "it imports " + imports
                                        : fmt::format("it imports {}, and loads {}", imports, listing(loaded));
    } else if (loaded.empty() && program.cpu_build) {
        outcome = {Status::failed, "it imports, and has no CUDA back end to load"};
    } else if (loaded.empty() && program.python) {
        outcome.status = Status::skipped;
        outcome.detail = "it imports, and opens no GPU code until it is used";
    } else if (loaded.empty()) {
        outcome.detail = "the loader finds and binds its libraries, none of which is NVIDIA's";
    }
}

}  // namespace

std::vector<const Run*> Loading::watched_runs() const {
    const auto is_worth_watching = [&](const Program& program) {
        const Finding* finding = blame_.finding_on(program);
        if (program.cpu_build) return finding != nullptr;
        if (program.uses_gpu()) {
            return program.role != Role::helper || (finding && finding->severity == Severity::error);
        }
        if (!program.skipped.empty()) return true;
        if (program.reach == Reach::none || !program.conditions.empty()) return false;
        // A script's chores are of no interest.
        const std::vector<Invocation>& invocations = container_.start.invocations;
        const bool is_main =
            !invocations.empty() && invocations.back().arguments.front() == program.workload.executable;
        return finding || (is_main && !container_.start.is_open_ended);
    };
    std::vector<const Run*> runs;
    // A package of tools may bring dozens of programs that load the same.
    int others_left = 3;
    for (const Run& run : container_.runs) {
        const bool is_other_tool = !run.program.is_primary() && !run.program.python;
        if (is_worth_watching(run.program) && (!is_other_tool || others_left-- > 0)) runs.push_back(&run);
    }
    std::ranges::stable_partition(runs, [](const Run* run) { return run->program.role == Role::application; });
    return runs;
}

Loading::Loading(const Container& container, const Blame& blame, const DriverCheck& driver,
                 std::chrono::seconds time_limit, const StageProgress& progress)
    : container_(container), blame_(blame), driver_(driver) {
    const std::optional<ProcessOwner> owner = owner_for(container.start.user);
    const std::vector<const Run*> runs = watched_runs();
    std::map<const Run*, Outcome> outcomes;
    // Each command has a process of its own, which the packages of its Python share with the last.
    std::vector<std::vector<const Run*>> processes;
    std::map<std::string, std::size_t> process_of;
    for (const Run* run : runs) {
        const Program& program = run->program;
        if (const std::string reason = reason_not_to_watch(container, program); !reason.empty()) {
            outcomes[run] = {Status::skipped, reason};
        } else if (!program.python) {
            progress(program.title);
            outcomes[run] = observe_native(*run, owner, time_limit);
        } else if (program.role == Role::application || !process_of.contains(program.workload.executable)) {
            process_of[program.workload.executable] = processes.size();
            processes.push_back({run});
        } else {
            processes[process_of.at(program.workload.executable)].push_back(run);
        }
    }
    for (const std::vector<const Run*>& process : processes) {
        PythonObserver& observer = observers_.emplace_back(container, process, owner, time_limit, progress);
        outcomes.merge(observer.observe_loading());
        for (const Run* run : process) observer_of_[run] = &observer;
    }
    for (const Run* run : runs) results_.push_back(interpret(*run, std::move(outcomes.at(run))));
}

const PythonObserver* Loading::observer_of(const Run& run) const {
    return observer_of_.contains(&run) ? observer_of_.at(&run) : nullptr;
}

Loading::Result Loading::interpret(const Run& run, Outcome outcome) const {
    const std::size_t with_kernels = keep_cuda_files(container_, run, outcome);
    const bool has_ended_well = outcome.status == Status::passed;
    if (has_ended_well) describe_success(container_, run, with_kernels, outcome);
    Result result{&run, {"load", run.program.title, std::move(outcome)}};
    Outcome& seen = result.stage.outcome;
    result.has_loaded = seen.status == Status::passed;
    if (seen.status == Status::failed) {
        // An exception speaks for itself, whatever was remarked on the way to it.
        const Strings remarks = before(seen.detail, " ").ends_with("Error:") ? seen.all("complaint") : Strings();
        const std::string absent = absent_prerequisite(
            remarks.empty() ? seen.detail : replace_all(seen.detail, " (" + remarks.front() + ")", ""), driver_);
        if (!absent.empty()) seen = {Status::skipped, fmt::format("it needs {}, which is not here", absent)};
        blame_.judge(result.stage, run.program, {}, driver_.is_real);
        return result;
    }

    Strings features;
    for (const std::string& failure : has_ended_well ? seen.all("feature") : Strings()) {
        const std::string name(before(failure, " "));
        if (name == "device" || contains(features, name) || !absent_prerequisite(failure, driver_).empty()) continue;
        features.push_back(name);
        seen.detail += fmt::format(", but {} fails: {}", name, shortened(after(failure, " "), 400));
    }
    // Opening a file that the package was not seen to open is only an experiment, since the package may prepare for it.
    const Strings unopened = has_ended_well ? seen.all("unopened") : Strings();
    if (!unopened.empty()) {
        seen.detail += fmt::format("; {} that it was not seen to open cannot be opened directly: {}",
                                   counted(unopened.size(), "file"), shortened(unopened.front(), 300));
    }
    const Finding* finding = blame_.finding_on(run.program);
    const bool bears_out_error = !unopened.empty() && finding && finding->severity == Severity::error;
    if (features.empty() && !bears_out_error) return result;
    for (const std::string& complaint : seen.all("complaint")) {
        if (!has(seen.detail, complaint)) seen.detail += " (" + complaint + ")";
    }
    seen.status = Status::failed;
    blame_.judge_features(result.stage, run.program, features);
    return result;
}

}  // namespace imgcheck
