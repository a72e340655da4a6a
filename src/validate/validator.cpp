// A stage fails only for what the scan would call an error, or for what it could not have known. The scan's findings
// decide how serious an observed failure is, and add its cause; they never stand in for an observation.
#include "validate/validator.hpp"

#include "cuda/driver.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "validate/observer.hpp"
#include "validate/probe.hpp"

namespace imgcheck {
namespace {

constexpr int stub_error = 34;
constexpr int no_device_error = 100;

/// A stage that exercises one library, and the components that it needs opened.
struct LibraryStage {
    const char* name;
    const char* stem;
    Strings wheels;
};

const std::vector<LibraryStage> library_stages{{"nvrtc-kernel", "nvrtc", {"cuda_nvrtc"}},
                                               {"cublas", "cublas", {"cublas"}},
                                               {"cudnn", "cudnn", {"cublas", "cuda_nvrtc", "cudnn"}},
                                               {"cupti", "cupti", {"cuda_cupti"}}};

/// The files that one process really loaded.
struct LoadedSet {
    const Run* run;
    Environment environment;
    Strings files;
};

class Validator {
public:
    Validator(const Scan& scan, const Policy& policy, const ValidateOptions& options)
        : context_(scan.context()), options_(options), probe_(options.time_limit) {
        for (Finding finding : scan.analysis.findings) {
            if (policy.judge(scan.image.target.text, finding)) finding.severity = Severity::warning;
            findings_.push_back(std::move(finding));
        }
    }

    std::vector<StageResult> run() {
        check_driver();
        // A package of tools may bring dozens of programs that load the same.
        int others_left = 3;
        for (const Run& run : context_.runs) {
            const bool is_other_tool = !run.program.is_primary && !run.program.python;
            if (is_worth_watching(run.program) && (!is_other_tool || others_left-- > 0)) check_loading(run);
        }
        if (std::ranges::none_of(stages_, [](const StageResult& stage) { return stage.name == "load"; }))
            look_for_libraries();
        for_each_copy(library_stages.front(), [&](const LoadedSet& set, const std::string& file, const Strings& files) {
            add({"nvrtc", base_name(file), excused(probe_.run("nvrtc", set.environment, files), set.run, "nvrtc")});
        });
        for (int device = 0; device < devices_; ++device) check_device(device);
        if (devices_ == 0) skip_device_stages();
        return std::move(stages_);
    }

private:
    void add(StageResult stage) {
        if (options_.on_stage) options_.on_stage(stage);
        stages_.push_back(std::move(stage));
    }

    const Finding* error_of_rule(std::initializer_list<std::string_view> rules) const {
        return find_first(findings_, [&](const Finding& one) {
            return one.severity == Severity::error && is_one_of(one.rule, rules);
        });
    }

    /// The scan's most serious finding on what a program loads, about a library whose name has `part` in it.
    const Finding* finding_on(const Program& program, std::string_view part = {}) const {
        const auto is_about = [&](const Finding& one) {
            const bool is_on_loading =
                one.rule == "cpu-build" || (!one.library.empty() && !is_driver_library(one.library));
            return is_on_loading && contains(one.programs, program.label()) &&
                   has(one.library + join(one.libraries, " "), part);
        };
        const Finding* error =
            find_first(findings_, [&](const Finding& one) { return one.severity == Severity::error && is_about(one); });
        return error ? error : find_first(findings_, is_about);
    }

    bool is_worth_watching(const Program& program) const {
        const Finding* finding = finding_on(program);
        if (program.cpu_build) return finding != nullptr;
        return program.uses_gpu() ? program.framework != "triton" : !program.skipped.empty() || finding;
    }

    Outcome excused(Outcome outcome, const Run* run, std::string_view part = {}) const {
        if (outcome.status != Status::failed || !run) return outcome;
        const Finding* finding = finding_on(run->program, part);
        const auto is_for_feature = [](const std::string& note) { return note.starts_with("`--require"); };
        const bool explains_it = finding && (!part.empty() || std::ranges::none_of(finding->notes, is_for_feature)) &&
                                 !finding->rule.starts_with("mixed-");
        if (finding && finding->severity == Severity::error) {
            outcome.detail += "; the image is at fault: " + finding->message;
        } else if (!has_driver_ && matches_any({"*libcuda.so*", "*libnvidia-ml.so*"}, outcome.detail)) {
            outcome = {Status::skipped, "it needs the driver, which is not here"};
        } else if (explains_it || !run->program.is_primary || !run->program.condition.empty()) {
            outcome = {Status::skipped, outcome.detail + "; the scan rates this no more than a warning"};
        }
        return outcome;
    }

    void check_driver() {
        Outcome outcome = probe_.run("driver", context_.start.environment);
        const Strings files = outcome.all("file");
        const Strings devices = outcome.all("device");
        const Finding* shadow = error_of_rule({"stub-driver", "baked-driver"});
        const Finding* hidden = error_of_rule({"hidden-gpus"});
        has_driver_ = !files.empty() && outcome.code != stub_error;
        devices_ = outcome.status == Status::passed ? static_cast<int>(devices.size()) : 0;
        for (const std::string& device : devices)
            outcome.detail += fmt::format("; {} (sm_{})", after(device, " "), before(device, " "));
        if (outcome.status == Status::skipped && has(outcome.detail, "cannot open shared object"))
            outcome.detail = "there is no driver here";
        if (outcome.code == stub_error && !shadow && !has_real_driver()) {
            outcome = {Status::skipped,
                       "there is no driver here, only a stub that will lose to the one that the runtime adds"};
        } else if (outcome.code == no_device_error) {
            outcome.status = Status::skipped;
            outcome.detail = fmt::format("{} loads, and finds no device", files.empty() ? cuda_driver : files.front());
        } else if (outcome.status == Status::failed && !files.empty()) {
            outcome.detail += " (" + files.front() + ")";
        }
        if (const Finding* cause = shadow ? shadow : hidden;
            cause && outcome.status == Status::skipped && (has_driver_ || shadow)) {
            outcome = {Status::failed, outcome.detail + "; the image is at fault: " + cause->message};
        } else if (outcome.status == Status::skipped && options_.requires_gpu) {
            outcome = {Status::failed, outcome.detail +
                                           "; --require-gpu was given, and the host is at fault: start the container "
                                           "with `--gpus all` or a CDI device"};
        }
        add({"driver", "", std::move(outcome)});
    }

    bool has_real_driver() const {
        return std::ranges::any_of(default_directories(context_.tree, context_.machine),
                                   [&](const std::string& directory) {
                                       const Lookup file = context_.tree.find(join_path(directory, cuda_driver));
                                       return file && driver_kind(file) == DriverKind::baked;
                                   });
    }

    void check_loading(const Run& run) {
        const Program& program = run.program;
        Outcome outcome = excused(observe_loading(run, finding_on(program) != nullptr, options_.time_limit), &run);
        const Strings files = outcome.all("file");
        const bool has_loaded = outcome.status == Status::passed;
        if (has_loaded)
            outcome.detail = fmt::format("it loads {}", counted(files.size(), "CUDA library", "CUDA libraries"));
        for (const std::string& failure : has_loaded ? outcome.all("feature") : Strings()) {
            const std::string_view name = before(failure, " ");
            if (name == "device" || name == "import") continue;
            const Finding* finding = finding_on(program, name == "profiling" ? "cupti" : "libcu");
            const bool is_error = finding && finding->severity == Severity::error;
            if (outcome.status == Status::failed || has(outcome.detail, name)) continue;
            outcome.detail += fmt::format(", but {} fails: {}{}", name, shortened(after(failure, " "), 200),
                                          is_error ? "; the image is at fault: " + finding->message : "");
            if (is_error) outcome.status = Status::failed;
        }
        add({"load", program.title, std::move(outcome)});
        if (!has_loaded || files.empty()) return;
        add({"prediction", program.title, compare_with_prediction(context_, run, files)});
        check_versions({&run, program.workload.environment, files});
    }

    void check_versions(LoadedSet set) {
        std::erase_if(set.files, [](const std::string& path) { return is_driver_library(path); });
        if (set.files.empty() || std::ranges::count(sets_, set.files, &LoadedSet::files) > 0) return;
        Outcome outcome = probe_.run("versions", set.environment, set.files);
        const Strings versions = outcome.all("version");
        if (outcome.status == Status::passed)
            outcome.detail = versions.empty() ? "the libraries open, and none states a version" : join(versions, ", ");
        const Version needed = set.run ? set.run->program.cudnn : Version();
        for (const std::string& version : versions) {
            if (!version.starts_with("cuDNN") || Version::parse(after(version, " ")) >= needed) continue;
            outcome = {Status::failed, fmt::format("it loaded {}, and was built with {}", version, needed.text())};
        }
        for (const std::string& path : set.files) {
            const auto is_false_name = [&](const LoadedObject& object) {
                return object.real_path == path && crosses_majors(base_name(object.name), object.elf->soname);
            };
            if (set.run && std::ranges::any_of(set.run->resolution.objects, is_false_name))
                outcome = {Status::failed, fmt::format("it loaded {} under another major's name", path)};
        }
        add({"versions", set.run ? set.run->program.title : "", excused(std::move(outcome), set.run)});
        sets_.push_back(std::move(set));
    }

    /// With no program to watch, the libraries are those that any program would get by name.
    void look_for_libraries() {
        add({"load", "", {Status::skipped, "no program that uses CUDA was found"}});
        const Environment& environment = context_.start.environment;
        for (const Version& cuda : {Version{13}, Version{12}, Version{11, 8}}) {
            Strings names;
            for (const char* stem : {"cublasLt", "cublas", "nvrtc", "cupti"}) names.push_back(soname_in(stem, cuda));
            Strings files = probe_.run("find", environment, names).all("file");
            if (files.empty()) continue;
            append(files, probe_.run("find", environment, {"libcudnn.so.9", "libcudnn.so.8"}).all("file"));
            return check_versions({nullptr, environment, files});
        }
    }

    /// Calls `check` once for each distinct file of the stage's library.
    template <typename Check>
    std::size_t for_each_copy(const LibraryStage& stage, Check check) const {
        Strings seen;
        for (const LoadedSet& set : sets_) {
            const std::string* file =
                find_first(set.files, [&](const std::string& path) { return library_stem(path) == stage.stem; });
            if (!file || contains(seen, *file)) continue;
            seen.push_back(*file);
            Strings files = set.files;
            std::erase_if(files,
                          [&](const std::string& path) { return !contains(stage.wheels, component_of(path)->wheel); });
            check(set, *file, files);
        }
        return seen.size();
    }

    void check_device(int device) {
        add({"kernel", "", probe_.run("kernel", context_.start.environment, {}, device), device});
        for (const LibraryStage& stage : library_stages) {
            const std::size_t copies =
                for_each_copy(stage, [&](const LoadedSet& set, const std::string& file, const Strings& files) {
                    add({stage.name, base_name(file),
                         excused(probe_.run(stage.name, set.environment, files, device), set.run, stage.stem), device});
                });
            if (copies == 0)
                add({stage.name, "", {Status::skipped, fmt::format("nothing here loads lib{}", stage.stem)}, device});
        }
        for (const Run& run : context_.runs) {
            if (can_compute(run.program))
                add({"framework", run.program.title, excused(observe_computing(run, device, options_.time_limit), &run),
                     device});
        }
    }

    void skip_device_stages() {
        const Outcome skipped{Status::skipped, "there is no usable GPU"};
        add({"kernel", "", skipped});
        for (const LibraryStage& stage : library_stages) add({stage.name, "", skipped});
        for (const Run& run : context_.runs) {
            if (can_compute(run.program)) add({"framework", run.program.title, skipped});
        }
    }

    const Context& context_;
    const ValidateOptions& options_;
    Probe probe_;
    Findings findings_;
    std::vector<StageResult> stages_;
    std::vector<LoadedSet> sets_;
    bool has_driver_ = false;
    int devices_ = 0;
};

}  // namespace

std::vector<StageResult> validate_here(const Scan& scan, const Policy& policy, const ValidateOptions& options) {
    return Validator(scan, policy, options).run();
}

}  // namespace imgcheck
