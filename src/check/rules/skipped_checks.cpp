#include "rules/skipped_checks.hpp"

#include <set>

#include "analysis/ageing.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr const char* load_it = "`imgcheck validate` loads it in the container";

/// The library that a problem is about, or for a symbol the file that needs it.
std::string culprit_of(const SetAside& item) {
    const Problem& problem = *item.problem;
    return base_name(problem.name.empty() ? item.run->resolution.object(problem.requester).path : problem.name);
}

std::string heading_for(const SetAside& item) {
    switch (item.reason) {
    case Excuse::optional: return "optional libraries that do not load (--require FEATURE asks for one)";
    case Excuse::guessed:
        return fmt::format("what is lacking for files that {} may never open", item.run->program.title);
    case Excuse::never_called: return "files that call a function which nothing defines, and may never make the call";
    case Excuse::host_driver: return "files that need symbols which only the host's driver can tell of";
    case Excuse::no_gpu: return "what a host with no GPU lacks";
    case Excuse::unexplained: return fmt::format("what stops {}, which no rule explains", item.run->program.label());
    case Excuse::same_cause:
    case Excuse::unread_file: break;  // the other finding, or the file's own line, says it
    }
    return {};
}

void add_set_aside(const Diagnosis& diagnosis, Unknowns& skipped) {
    std::set<std::string> reported;
    for (const Fault& fault : diagnosis.faults) {
        if (fault.cause != Cause::unreached) reported.insert(base_name(fault.library));
    }
    std::map<std::pair<Excuse, std::string>, Strings> culprits;
    for (const SetAside& item : diagnosis.set_aside) {
        const std::string heading = heading_for(item);
        const std::string& feature = item.run->resolution.load_of(item.problem->attempt).feature;
        const bool names_feature = item.reason == Excuse::optional && !feature.empty();
        if (heading.empty() || (item.reason != Excuse::unexplained && reported.contains(culprit_of(item)))) continue;
        add_unique(culprits[{item.reason, heading}], culprit_of(item) + (names_feature ? " (" + feature + ")" : ""));
    }
    for (const auto& [heading, names] : culprits) {
        skipped.push_back({.what = heading.second + ": " + listing(names),
                           .hides_application = heading.first == Excuse::unexplained,
                           .settled_by = load_it});
    }
}

void add_program_checks(const Container& container, const Run& run, Unknowns& skipped) {
    const Program& program = run.program;
    const auto add = [&](std::string what, bool matters, std::string settled_by) {
        add_unique(skipped, {.what = std::move(what),
                             .hides_application = matters && program.is_primary(),
                             .settled_by = std::move(settled_by)});
    };
    if (!program.skipped.empty()) add(fmt::format("{}: {}", program.label(), program.skipped), true, load_it);
    for (const LoadedObject& object : run.resolution.objects) {
        if (object.elf->unread.empty()) continue;
        add(fmt::format("what {} loads: {}: {}", program.label(), object.path, object.elf->unread), true, load_it);
    }
    if (!program.uses_gpu() || !program.is_newer_than_description()) return;
    const std::string surprise = surprise_in(container, run);
    add(fmt::format("what is new in {}{}: the newest release that imgcheck was checked against is {}", program.title,
                    surprise.empty() ? "" : ", which " + surprise, program.description->checked.text()),
        !surprise.empty(), fmt::format("a newer imgcheck, or your own description of it; or {}", load_it));
}

void add_host_checks(const Diagnosis& diagnosis, Unknowns& skipped) {
    const Host& host = diagnosis.host();
    if (host.gpus.empty()) skipped.push_back({"device code: give --gpu"});
    if (!host.driver) skipped.push_back({"driver version: give --driver"});
    for (const ProgramNeeds& needs : diagnosis.needs) {
        if (host.driver && needs.is_driver_in_doubt(host)) {
            add_unique(skipped, {fmt::format("the driver that {} needs: its files do not name their CUDA release",
                                             needs.run->program.title)});
        }
        for (const Gpu& gpu : host.gpus) {
            if (const JointVerdict verdict = needs.verdict_on(gpu.capability); verdict.support == Support::unknown) {
                add_unique(skipped, {fmt::format("whether {} runs on the {}: no device code or release shows it",
                                                 listing(verdict.causes), gpu.title())});
            }
        }
    }
}

}  // namespace

Unknowns skipped_checks(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Unknowns skipped;
    bool has_gpu_program = false;
    for (const Run& run : container.runs) {
        has_gpu_program = has_gpu_program || run.program.uses_gpu();
        add_program_checks(container, run, skipped);
    }
    add_set_aside(diagnosis, skipped);
    if (has_gpu_program && !container.host.has_no_gpu && container.settings.pools.empty()) {
        add_host_checks(diagnosis, skipped);
    }
    if (!container.image.has_config) {
        skipped.push_back({container.image.is_running()
                               ? "ENTRYPOINT and later ENV lines: a scan from inside cannot see them"
                               : "ENTRYPOINT and ENV: a root directory has none; give --entrypoint and --env"});
    }
    if (container.image.is_merged) {
        skipped.push_back(
            {fmt::format("the layer of each file, and what a later layer deleted: {}",
                         container.image.is_running() ? "a container does not show them; scan its image"
                                                      : "the engine does not show them; give --engine-save")});
    }
    // A preview that found no program behind a step that it cannot follow has judged nothing.
    const Unknown* step = find_first(container.image.unknowns, [](const Unknown& one) {
        return one.line > 0 && one.effect == Unknown::Effect::changes && contains(one.paths, "/");
    });
    if (step && !has_gpu_program) {
        skipped.push_back(*step);
        skipped.back().hides_application = true;
    }
    return skipped;
}

}  // namespace imgcheck
