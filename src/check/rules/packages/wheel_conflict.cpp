#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view wheel_conflict_explanation = R"(
The cu11, cu12 and cu13 wheels of cuDNN, NCCL and NVSHMEM install the same paths. The last one installed wins, and
uninstalling either deletes the file of both. `pip list` goes on showing the one that lost.

Uninstall the unwanted wheel, then reinstall the wanted one with `--force-reinstall`. The same cures a wheel whose
files were deleted by hand.
)";

std::string pinned(const Distribution& package) { return package.name + "==" + package.version; }

void describe_overwrite(const Container& container, const Program& program, const std::string& path,
                        Violation& violation) {
    const std::vector<const Distribution*> rivals = rival_wheels(container, path);
    const Distribution* owner = container.inventory.packages.owner(container.tree.find(path));
    const Distribution& winner = owner ? *owner : *rivals.back();
    const Distribution& loser = **find_first(rivals, [&](const Distribution* one) { return one->name != winner.name; });
    violation.notes.push_back(fmt::format("{} wrote {} over the file of {}{}", winner.title(), path, loser.title(),
                                          container.origin_of(path)));
    violation.layer = container.tree.layer_of(path);
    violation.help = fmt::format("uninstall {}, then reinstall {}", winner.name, loser.name);
    propose(container, program,
            {{Change::Kind::uninstall_wheel, winner.name}, {Change::Kind::restore_wheel, pinned(loser)}}, violation);
}

Violation deleted_file(const Container& container, const std::vector<Fault>& faults) {
    const Distribution& wheel = *faults.front().packages.front();
    Violation violation =
        violation_for(container, faults,
                      fmt::format("cannot load {}, which {} gone from {}", code_listing(libraries_of(faults)),
                                  libraries_of(faults).size() > 1 ? "are" : "is", wheel.title()),
                      true);
    for (const Removal& removal : container.tree.removals()) {
        if (base_name(removal.path) == violation.library && is_within(removal.path, wheel.root)) {
            violation.layer = removal.removed_in;
        }
    }
    if (violation.layer >= 0) {
        violation.notes.push_back("it was deleted in " + container.image.describe_layer(violation.layer));
    }
    violation.notes.emplace_back(
        "the wheel is still listed as installed; uninstalling a wheel with the same paths does this");
    violation.help = "reinstall " + wheel.name;
    Strings wheels;
    for (const Fault& fault : faults) add_unique(wheels, pinned(*fault.packages.front()));
    propose(container, faults.front().run->program, changes_for(Change::Kind::restore_wheel, wheels), violation);
    return violation;
}

/// The file of another CUDA major's wheel may load and still fail on the GPU.
void warn_of_silent_overwrite(const Container& container, const Run& run, Violations& violations) {
    for (const LoadedObject& object : run.resolution.objects) {
        if (!run.program.cuda || rival_wheels(container, object.real_path).empty() ||
            has(library_stem(object.name), "_")) {
            continue;
        }
        const int major = container.inventory.cuda_major_of(container.tree.find(object.real_path));
        if (major == 0 || major == run.program.cuda.major() || !component_of(object.name)) continue;
        Violation violation = violation_for(
            run.program,
            fmt::format("{} is built for CUDA {} but gets `{}` from a CUDA {} wheel, which may fail on the GPU",
                        run.program.title, run.program.cuda.major(), object.elf->soname, major));
        violation.impact = Impact::hazard;
        violation.library = object.elf->soname;
        violation.subject = run.program.python ? run.program.python->prefix : "";
        describe_overwrite(container, run.program, object.real_path, violation);
        violations.push_back(std::move(violation));
    }
}

Violations check_wheel_conflict(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (std::vector<Fault> faults : diagnosis.grouped(Cause::wheel_conflict)) {
        std::vector<Fault> deleted = faults;
        std::erase_if(deleted, [](const Fault& fault) { return fault.winner != nullptr; });
        std::erase_if(faults, [](const Fault& fault) { return fault.winner == nullptr; });
        if (!deleted.empty()) violations.push_back(deleted_file(container, deleted));
        if (faults.empty()) continue;
        const Fault& first = faults.front();
        Violation& violation = violations.emplace_back(
            violation_for(container, faults,
                          fmt::format("gets a `{}` that another wheel wrote over its own", base_name(first.library))));
        violation.notes.push_back(first.shortfall);
        describe_overwrite(container, first.run->program, first.winner->real_path, violation);
    }
    if (!violations.empty()) return violations;
    for (const Run& run : container.runs) warn_of_silent_overwrite(container, run, violations);
    return violations;
}

}  // namespace

Rule wheel_conflict_rule() {
    return {"wheel-conflict",
            "one wheel overwrote or deleted another's library",
            wheel_conflict_explanation,
            {"undefined symbol: nccl*", "libnvshmem_host.so.3: cannot open shared object file"},
            check_wheel_conflict};
}

}  // namespace imgcheck
