#include "rules/start/failures.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_preload_explanation = R"(
LD_PRELOAD names a library that is not in the image. The loader prints an error for every process and goes on without
it, so the allocator or the newer library that was wanted is not used. Often the path is that of another stage,
architecture or version.

Install the library, or take it out of the variable.
)";

/// The loader searches for an entry that has no slash.
std::map<std::string, Evidence> absent_preloads(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    std::map<std::string, Evidence> absent;
    for (const StartFailure* failure : failures_of(diagnosis, {StartFailure::Kind::preload_absent})) {
        if (!failure->is_in_branch && !container.system.tree.exists(failure->path)) {
            absent.emplace(failure->path, failure->evidence);
        }
    }
    for (const Run& run : container.runs) {
        if (!run.program.is_primary() || run.resolution.objects.empty() ||
            run.resolution.object(0).elf->interpreter.empty()) {
            continue;
        }
        for (const std::string& name : words(run.program.workload.environment.get("LD_PRELOAD"), ": ")) {
            const auto is_named = [&](const LoadedObject& object) { return object.name == name; };
            if (has(name, "/") || std::ranges::any_of(run.resolution.objects, is_named)) continue;
            Strings places = run.program.workload.environment.entries(library_path);
            append(places, default_directories(container.tree, container.machine));
            for (std::string& place : places) place = join_path(place, name);
            absent.emplace(name, Evidence{.absent = places,
                                          .variables = {library_path, "LD_PRELOAD"},
                                          .moment = {.step = container.start.main_step}});
        }
    }
    return absent;
}

Violations check_missing_preload(const Diagnosis& diagnosis) {
    Violations violations;
    for (const auto& [entry, evidence] : absent_preloads(diagnosis)) {
        Violation violation{
            .impact = Impact::hazard,
            .evidence = evidence,
            .needs_certainty = true,
            .message =
                fmt::format("LD_PRELOAD names {}, which the loader does not find, so programs run without it", entry),
            .subject = entry,
            .help = "install it, or take it out of LD_PRELOAD",
            .variable = "LD_PRELOAD"};
        const Strings copies = diagnosis.container.inventory.catalog.libraries_like(base_name(entry));
        if (!copies.empty()) {
            violation.help = fmt::format("name {} instead, or take it out of LD_PRELOAD", copies.front());
        }
        violations.push_back(std::move(violation));
    }
    return violations;
}

}  // namespace

Rule missing_preload_rule() {
    return {"missing-preload",
            "LD_PRELOAD names a library that is not there",
            missing_preload_explanation,
            {"from LD_PRELOAD cannot be preloaded"},
            check_missing_preload};
}

}  // namespace imgcheck
