#include "validate/native_observer.hpp"

#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace imgcheck {
namespace {

/// The symbols of an absent library are no news, and the want of a driver must not hide another fault.
Strings root_causes(const Strings& complaints) {
    const auto only = [&](const auto& test) {
        Strings kept;
        std::ranges::copy_if(complaints, std::back_inserter(kept), test);
        return kept;
    };
    const auto is_of_driver = [](const std::string& line) {
        return is_driver_library(before(line, " ")) || matches_any({"*symbol: cu[A-Z]*", "*symbol: nvml*"}, line);
    };
    const auto is_of_file = [](const std::string& line) { return !has(line, "undefined symbol"); };
    for (const Strings& causes :
         {only([&](const std::string& line) { return is_of_file(line) && !is_of_driver(line); }),
          only(std::not_fn(is_of_driver)), only(is_of_file)}) {
        if (!causes.empty()) return causes;
    }
    return complaints;
}

/// The real loader maps the program and binds its symbols, and stops before any of its code runs.
Outcome trace_loader(const Run& run, const Strings& preloads, const std::optional<ProcessOwner>& owner,
                     std::chrono::seconds time_limit) {
    const LoadedObject& executable = run.resolution.object(0);
    Environment environment = run.program.workload.environment;
    for (const char* name : {"LD_TRACE_LOADED_OBJECTS", "LD_WARN"}) environment.set(name, "1");
    if (!preloads.empty()) environment.set("LD_PRELOAD", join(preloads, " ") + " " + environment.get("LD_PRELOAD"));
    Strings arguments{executable.elf->interpreter, executable.real_path};
    if (run.resolution.is_musl) arguments.insert(arguments.begin() + 1, "--list");
    const ProcessResult result =
        run_process({.arguments = arguments, .environment = environment, .time_limit = time_limit, .owner = owner});

    Outcome outcome;
    Strings complaints;
    for (const std::string& text : words(result.output + "\n" + result.errors, "\n")) {
        const std::string line(trim(text));
        const std::string path(before(has(line, " => ") ? after(line, " => ") : line, " (0x"));
        if (has(line, " (0x") && path.starts_with('/')) outcome.facts.emplace("file", path);
        const bool is_assumed = matches_any(run.program.workload.assumed_symbols, after(line, "undefined symbol: "));
        if (!is_assumed &&
            matches_any({"*not found*", "*undefined symbol*", "*cannot be preloaded*", "*rror *"}, line)) {
            complaints.push_back(replace_all(line, "\t", " "));
        }
    }
    if (complaints.empty() && !result.succeeded()) complaints.push_back(result.failure());
    complaints = root_causes(complaints);
    complaints.resize(std::min<std::size_t>(complaints.size(), 4));
    if (!complaints.empty()) outcome.status = Status::failed;
    outcome.detail = join(complaints, "; ");
    return outcome;
}

}  // namespace

Outcome observe_native(const Run& run, const std::optional<ProcessOwner>& owner, std::chrono::seconds time_limit) {
    if (run.resolution.objects.empty()) return {Status::failed, run.program.workload.executable + " is not a program"};
    const std::string& loader = run.resolution.object(0).elf->interpreter;
    if (loader.empty()) {
        return {Status::skipped, "it is linked statically, so its loads cannot be watched without running it"};
    }
    if (!path_exists(loader)) return {Status::failed, fmt::format("its loader {} is missing", loader)};
    Outcome outcome = trace_loader(run, {}, owner, time_limit);
    // A preload is searched for as the executable's dlopen would search.
    Strings opened;
    for (const Load& load : run.program.workload.loads) {
        if (outcome.status == Status::failed || load.names.front() == "libcuda.so.1") continue;
        opened.emplace_back();
        for (const std::string& name : load.names) {
            opened.back() = name;
            outcome = trace_loader(run, opened, owner, time_limit);
            if (outcome.status == Status::passed) break;
        }
    }
    return outcome;
}

}  // namespace imgcheck
