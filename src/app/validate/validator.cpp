#include "validate/validator.hpp"

#include "cuda/driver.hpp"
#include "cuda/followers.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "validate/command_check.hpp"
#include "validate/device_code.hpp"
#include "validate/error_codes.hpp"
#include "validate/host_check.hpp"
#include "validate/loading.hpp"
#include "validate/prediction.hpp"

namespace imgcheck {
namespace {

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

/// The one of these that the program opened by the name of another major, or nothing.
std::string file_under_false_name(const Run& run, const Strings& files) {
    const LoadedObject* found = find_first(run.resolution.objects, [&](const LoadedObject& object) {
        return contains(files, object.real_path) && crosses_majors(base_name(object.name), object.elf->soname);
    });
    return found ? found->real_path : "";
}

class Validator {
public:
    Validator(const Scan& scan, const ValidateOptions& options)
        : scan_(scan),
          container_(scan.container()),
          options_(options),
          progress_(options.progress),
          probe_(options.time_limit),
          blame_(scan),
          driver_(check_driver(container_, probe_, blame_, options.requires_gpu)),
          // Loading could make the folders that a read-only start must do without.
          start_(container_.image.read_only_mount_of("/").empty() ? std::nullopt : start()),
          loading_(container_, blame_, driver_, options.time_limit, progress_) {}

    std::vector<StageResult> run() {
        stages_ = check_command(container_, scan_.analysis.findings);
        stages_.push_back({"driver", "", driver_.outcome});
        for (const Loading::Result& result : loading_.results()) add_loading(result);
        const auto uses_cuda = [](const Loading::Result& one) { return one.run->program.role != Role::application; };
        if (sets_.empty() && std::ranges::none_of(loading_.results(), uses_cuda)) look_for_libraries();
        for_each_copy(library_stages.front(), [&](const LoadedSet& set, const std::string& file, const Strings& files) {
            add({"nvrtc", base_name(file), probe_.run("nvrtc", set.environment, files)}, set.run, "nvrtc");
        });
        if (driver_.gpus.empty()) {
            skip_device_stages();
        } else {
            append(stages_, check_host(scan_, driver_, blame_));
        }
        for (int device = 0; device < std::ssize(driver_.gpus); ++device) check_device(device);
        if (!start_) start_ = start();
        if (start_) add(*start_);
        return std::move(stages_);
    }

private:
    std::optional<StageResult> start() const {
        if (!options_.start) return std::nullopt;
        progress_("the start of the command");
        return check_start(container_, blame_, *options_.start, !driver_.gpus.empty(), options_.requires_gpu);
    }

    /// `run` is the program on whose behalf it was done, or null.
    void add(StageResult stage, const Run* run = nullptr, std::string_view library = {}) {
        if (run) blame_.judge(stage, run->program, library, driver_.is_real);
        stages_.push_back(std::move(stage));
    }

    void add_loading(const Loading::Result& result) {
        const Run& run = *result.run;
        stages_.push_back(result.stage);
        const Strings files = result.stage.outcome.all("file");
        if (!result.has_loaded || files.empty()) return;
        add({"prediction", run.program.title, compare_with_prediction(container_, run, files)});
        check_versions({&run, run.program.workload.environment, files});
    }

    void check_versions(LoadedSet set) {
        std::erase_if(set.files, [](const std::string& path) { return is_driver_library(path); });
        const Version needed = set.run ? set.run->program.cudnn : Version();
        const std::string misnamed = set.run ? file_under_false_name(*set.run, set.files) : "";
        const auto covers_it = [&](const LoadedSet& known) {
            return std::ranges::all_of(set.files, [&](const std::string& path) { return contains(known.files, path); });
        };
        if (set.files.empty() || (!needed && misnamed.empty() && std::ranges::any_of(sets_, covers_it))) return;
        Outcome outcome = probe_.run("versions", set.environment, set.files);
        const Strings versions = outcome.all("version");
        if (outcome.status == Status::passed) {
            outcome.detail = versions.empty() ? "the libraries open, and none states a version" : join(versions, ", ");
        }
        for (const std::string& version : versions) {
            if (!version.starts_with("cuDNN") || Version::parse(after(version, " ")) >= needed) continue;
            outcome = {Status::failed, fmt::format("it loaded {}, and was built with {}", version, needed.text())};
        }
        if (!misnamed.empty()) {
            outcome = {Status::failed, fmt::format("it loaded {} under another major's name", misnamed)};
        }
        add({"versions", set.run ? set.run->program.title : "", std::move(outcome)}, set.run);
        sets_.push_back(std::move(set));
    }

    /// With no program to watch, the libraries are those that any program would get by name.
    void look_for_libraries() {
        add({"load", "", {Status::skipped, "no program that uses CUDA was found"}});
        const Environment& environment = container_.start.environment;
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

    Outcome exercise(const LibraryStage& stage, const LoadedSet& set, const Strings& files, int device) const {
        Outcome outcome = probe_.run(stage.name, set.environment, files, device);
        const bool is_refused = outcome.all("source") == Strings{"CUPTI"} && is_refusal_to_profile(outcome.code);
        if (is_refused && !container_.requires_feature(feature::profiling)) outcome.status = Status::skipped;
        return outcome;
    }

    void check_device(int device) {
        progress_(fmt::format("the libraries on GPU {}", device));
        add({"kernel", "", probe_.run("kernel", container_.start.environment, {}, device), device});
        for (const LibraryStage& stage : library_stages) {
            const std::size_t copies = for_each_copy(stage, [&](const LoadedSet& set, const std::string& file,
                                                                const Strings& files) {
                add({stage.name, base_name(file), exercise(stage, set, files, device), device}, set.run, stage.stem);
            });
            if (copies == 0) {
                add({stage.name, "", {Status::skipped, fmt::format("nothing here loads lib{}", stage.stem)}, device});
            }
        }
        for (const Loading::Result& result : loading_.results()) check_program(*result.run, device);
    }

    void check_program(const Run& run, int device) {
        const Program& program = run.program;
        if (const Strings files = program.uses_gpu() ? files_with_kernels(run) : Strings(); !files.empty()) {
            progress_(fmt::format("the kernels of {} on GPU {}", program.title, device));
            add({"device-code", program.title, check_device_code(probe_, run, files, device), device}, &run);
        }
        if (const PythonObserver* observer = loading_.observer_of(run); observer && can_compute(program)) {
            add({"framework", program.title, observer->observe_computing(run, device), device}, &run);
        }
    }

    void skip_device_stages() {
        const Outcome skipped{Status::skipped, "there is no usable GPU"};
        for (const char* name : {"host", "kernel"}) add({name, "", skipped});
        for (const LibraryStage& stage : library_stages) add({stage.name, "", skipped});
        add({"device-code", "", skipped});
        for (const Run& run : container_.runs) {
            if (can_compute(run.program)) add({"framework", run.program.title, skipped});
        }
    }

    const Scan& scan_;
    const Container& container_;
    const ValidateOptions& options_;
    StageProgress progress_;
    Probe probe_;
    Blame blame_;
    DriverCheck driver_;
    std::optional<StageResult> start_;
    Loading loading_;
    std::vector<StageResult> stages_;
    std::vector<LoadedSet> sets_;
};

}  // namespace

std::vector<StageResult> validate_here(const Scan& scan, const ValidateOptions& options) {
    return Validator(scan, options).run();
}

}  // namespace imgcheck
