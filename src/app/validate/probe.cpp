#include "validate/probe.hpp"

#include <sys/mman.h>

#include "binary/elf_parser.hpp"
#include "embedded/histogram_ptx.hpp"
#include "embedded/histogram_source.hpp"
#include "embedded/probe_program.hpp"
#include "support/interrupt.hpp"

namespace imgcheck {

Probe::Probe(std::chrono::seconds time_limit)
    : time_limit_(time_limit), memory_(memfd_create("imgcheck-probe", 0), "the probe") {
    MemorySource program(embedded::probe_program);
    const std::string loader = parse_elf(program).facts.interpreter;
    if (!path_exists(loader) || has(canonical_path(loader), "musl") || path_exists("/lib/libgcompat.so.0")) {
        obstacle_ = fmt::format("the probe needs glibc, and this image has no {}", loader);
        return;
    }
    try {
        if (memory_.descriptor() >= 0 && path_exists("/proc/self/fd")) {
            memory_.write(embedded::probe_program);
            path_ = fmt::format("/proc/self/fd/{}", memory_.descriptor());
        } else {
            path_ = folder_.emplace().path() + "/probe";
            write_program(path_, embedded::probe_program);
        }
    } catch (const Error& error) {
        obstacle_ = fmt::format("the probe cannot be put anywhere: {}", error.what());
    }
}

Outcome Probe::run(const std::string& stage, const Environment& environment, const Strings& files, int device) const {
    if (!obstacle_.empty()) return {Status::skipped, obstacle_};
    Command command{{path_, stage, std::to_string(device)},
                    environment,
                    std::string(stage.starts_with("nvrtc") ? embedded::histogram_source : embedded::histogram_ptx),
                    time_limit_};
    command.arguments.insert(command.arguments.end(), files.begin(), files.end());
    try {
        const ProcessResult result = run_process(command);
        constexpr int loader_gave_up = 127;
        if (result.status == loader_gave_up && has(result.errors, "error while loading")) {
            return {Status::skipped, "the probe cannot start: " + result.failure()};
        }
        return Outcome::of(result);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        return {Status::skipped, fmt::format("the probe cannot start: {}", error.what())};
    }
}

}  // namespace imgcheck
