#include "validate/python_observer.hpp"

#include <unistd.h>

#include "embedded/observe_script.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view observer_mark = "imgcheck: ";
constexpr std::string_view job_mark = "imgcheck: begin ";

Json json_of(const PythonSteps& steps) {
    constexpr std::array needs{"certain", "guarded", "guessed"};
    Json list = Json::Array();
    for (const PythonStep& step : steps) {
        Json one = Json::Object{{"need", needs.at(static_cast<std::size_t>(step.need))}};
        if (step.module.empty()) {
            one.at("files") = step.files;
            one.at("requester") = step.requester;
        } else {
            one.at("module") = step.module;
            one.at("attribute") = step.attribute;
            one.at("folders") = step.folders;
        }
        list.push(std::move(one));
    }
    return list;
}

/// Each job's part of the output, by its id, as if a process of its own had written it.
std::map<std::uint64_t, ProcessResult> split_by_job(const ProcessResult& whole, std::uint64_t first) {
    const ProcessResult blank{whole.status, whole.signal, whole.timed_out};
    std::map<std::uint64_t, ProcessResult> parts;
    ProcessResult* part = &parts.emplace(first, blank).first->second;
    for (const std::string_view line : lines(whole.errors)) {
        if (line.starts_with(job_mark)) {
            part = &parts.emplace(parse_number(line.substr(job_mark.size())).value_or(first), blank).first->second;
        } else {
            (line.starts_with(observer_mark) ? part->output : part->errors).append(line).push_back('\n');
        }
    }
    return parts;
}

std::unique_ptr<TemporaryDirectory> scratch_for(const std::optional<ProcessOwner>& owner) {
    try {
        auto scratch = std::make_unique<TemporaryDirectory>();
        if (owner && chown(scratch->path().c_str(), owner->user, owner->groups.front()) != 0) return nullptr;
        return scratch;
    } catch (const Error&) {
        return nullptr;
    }
}

}  // namespace

PythonObserver::PythonObserver(const Container& container, std::vector<const Run*> runs,
                               std::optional<ProcessOwner> owner, std::chrono::seconds time_limit,
                               StageProgress progress)
    : container_(container),
      runs_(std::move(runs)),
      owner_(std::move(owner)),
      time_limit_(time_limit),
      progress_(std::move(progress)),
      scratch_(scratch_for(owner_)) {
    std::ranges::stable_sort(runs_, {}, [&](const Run* run) {
        return std::pair(run->program.role != Role::application, run->program.role != Role::framework);
    });
}

const Run* PythonObserver::parent_of(const Run& run) const {
    for (const Run* other : runs_) {
        if (other == &run) break;
        if (other->program.role == Role::framework && starts_from(container_, run.program, other->program)) {
            return other;
        }
    }
    return runs_.front()->program.role == Role::application && runs_.front() != &run ? runs_.front() : nullptr;
}

Json PythonObserver::job_for(const Run& run, const char* action) const {
    const Description* description = run.program.description;
    return Json::Object{{"id", std::ranges::find(runs_, &run) - runs_.begin()},
                        {"action", action},
                        {"seconds", time_limit_.count()},
                        {"prefix", Json::Array()},
                        {"steps", json_of(steps_of(container_, run.program))},
                        {"exercise", description ? description->exercise : ""},
                        {"children", Json::Array()}};
}

Json PythonObserver::loading_job(const Run& run, const std::map<const Run*, Outcome>& done) const {
    Json job = job_for(run, run.program.role == Role::application ? "import" : "load");
    for (const Run* other : runs_) {
        if (!done.contains(other) && parent_of(*other) == &run) job.at("children").push(loading_job(*other, done));
    }
    return job;
}

// The result has the root, and those of the jobs below it that came to an end.
std::map<const Run*, Outcome> PythonObserver::start(const Run& root, Json job, Environment environment) const {
    if (!path_exists("/proc/self/maps")) return {{&root, {Status::skipped, "/proc is not mounted"}}};
    // The image must stay as it is, and a check must not take the GPU's whole memory.
    environment.set("PYTHONDONTWRITEBYTECODE", "1");
    environment.set("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    environment.set("TF_FORCE_GPU_ALLOW_GROWTH", "true");
    job.at("prefix") = json_of(prefix_);
    job.at("scratch") = scratch_ ? scratch_->path() : "";
    job.at("directory") = root.program.workload.working_directory;
    const auto announce = [&](std::string_view line) {
        const auto id = line.starts_with(job_mark) ? parse_number(line.substr(job_mark.size())) : std::nullopt;
        if (id && *id < runs_.size()) progress_(runs_[*id]->program.title);
    };
    // Each job times itself. This limit is for one that a library has robbed of its alarm.
    const Command command{.arguments = {root.program.workload.executable, "-c", std::string(embedded::observe_script)},
                          .environment = std::move(environment),
                          .input = job.compact(),
                          .time_limit = time_limit_ * (job["children"].items().empty() ? 1 : runs_.size()),
                          .on_error_line = announce,
                          .owner = owner_};
    std::map<const Run*, Outcome> outcomes;
    try {
        for (const auto& [id, part] :
             split_by_job(run_process(command), static_cast<std::uint64_t>(job["id"].number()))) {
            Outcome outcome = Outcome::of(part, observer_mark);
            if (id < runs_.size() && (outcome.is_complete || runs_[id] == &root)) {
                outcomes[runs_[id]] = std::move(outcome);
            }
        }
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        outcomes[&root] = {Status::failed, error.what()};
    }
    return outcomes;
}

std::map<const Run*, Outcome> PythonObserver::observe_loading() {
    std::map<const Run*, Outcome> done;
    for (const Run* run : runs_) {
        if (done.contains(run)) continue;
        done.merge(start(*run, loading_job(*run, done), run->program.workload.environment));
        if (run->program.role != Role::application || done.at(run).status != Status::passed) continue;
        prefix_ = steps_of(container_, run->program);
        for (PythonStep& step : prefix_) step.need = PythonStep::Need::guarded;
    }
    return done;
}

Outcome PythonObserver::observe_computing(const Run& run, int device) const {
    Environment environment = run.program.workload.environment;
    const Strings visible = words(environment.get("CUDA_VISIBLE_DEVICES"), ",");
    environment.set("CUDA_VISIBLE_DEVICES",
                    device < std::ssize(visible) ? visible[static_cast<std::size_t>(device)] : std::to_string(device));
    return start(run, job_for(run, "compute"), environment).at(&run);
}

bool can_compute(const Program& program) {
    return program.uses_gpu() && program.description && has(program.description->exercise, "def compute(");
}

}  // namespace imgcheck
