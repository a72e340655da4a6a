#include <set>

#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view import_order_explanation = R"(
The first copy of a soname stays for the life of the process. A framework that takes an old library from the system,
imported before one that brings a newer copy in a wheel, leaves the second with the old one.

Import the framework with the newer copy first, or remove the old copy. Whether the two ever meet cannot be seen
from the files, so this is a warning.
)";

bool take_different_copies(const Run& early, const Run& late) {
    return std::ranges::any_of(early.resolution.objects, [&](const LoadedObject& object) {
        const LoadedObject* own =
            !object.unloaded && component_of(object.elf->soname) ? late.resolution.loaded(object.elf->soname) : nullptr;
        return own && own->elf != object.elf;
    });
}

std::optional<Violation> clash_between(const Container& container, const Run& early, const Run& late) {
    Program both = late.program;
    both.workload.loads = early.program.workload.loads;
    append(both.workload.loads, late.program.workload.loads);
    const Run together = container.run(std::move(both));
    for (const Fault& fault : find_faults(container, together).faults) {
        if (fault.cause != Cause::wrong_copy || fault.weight > Weight::gpu) continue;
        Violation violation = violation_for(
            container, {fault},
            fmt::format("gets the wrong copy of `{}` if `{}` is imported first", fault.library, early.program.module));
        violation.impact = Impact::hazard;
        violation.notes = {
            fmt::format("{} loads {}, and {}", early.program.title, fault.winner->path, fault.shortfall)};
        violation.help =
            fmt::format("import {} before {}, or remove the older copy", late.program.module, early.program.module);
        violation.remedies = ways_to_reach(container, {{fault.library, fault.copies.front()}});
        return violation;
    }
    return std::nullopt;
}

/// The sound programs that load a library of which some other program gets another copy. Usually there are none.
std::vector<const Run*> contestants(const Diagnosis& diagnosis) {
    std::map<std::string, std::set<const ElfFacts*>> copies;
    for (const Run& run : diagnosis.container.runs) {
        for (const LoadedObject& object : run.resolution.objects) {
            if (component_of(object.elf->soname)) copies[object.elf->soname].insert(object.elf);
        }
    }
    const auto is_contested = [&](const LoadedObject& object) { return copies[object.elf->soname].size() > 1; };
    std::vector<const Run*> runs;
    for (const Run& run : diagnosis.container.runs) {
        const bool is_sound = run.program.python && !run.program.base && run.program.role != Role::application &&
                              !diagnosis.is_broken(run);
        if (is_sound && std::ranges::any_of(run.resolution.objects, is_contested)) runs.push_back(&run);
    }
    return runs;
}

Violations check_import_order(const Diagnosis& diagnosis) {
    const std::vector<const Run*> runs = contestants(diagnosis);
    Violations violations;
    for (const Run* early : runs) {
        for (const Run* late : runs) {
            const bool can_meet =
                early != late && early->program.workload.executable == late->program.workload.executable;
            if (!can_meet || !take_different_copies(*early, *late)) continue;
            if (std::optional<Violation> violation = clash_between(diagnosis.container, *early, *late)) {
                violations.push_back(std::move(*violation));
            }
        }
    }
    return violations;
}

}  // namespace

Rule import_order_rule() {
    return {"import-order",
            "one framework breaks another if it is imported first",
            import_order_explanation,
            {"undefined symbol: ncclComm*", "undefined symbol: ncclMem*"},
            check_import_order};
}

}  // namespace imgcheck
