#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view mixed_family_explanation = R"(
cuDNN is a front library and several parts, which it opens by name, and cuBLAS needs the cuBLASLt of its own
release. When two installations are within reach, each part is searched for on its own, and the loader can mix them
without any error.

Leave one installation within reach, or put one directory ahead of the other. cuDNN checks its parts against each
other, so a mix among them is an error. A cuBLAS mix, or a front library of another release than all its parts,
often works and is a warning.
)";

std::optional<Violation> mix_in_family(const Container& container, const Run& run, std::string_view family) {
    std::vector<std::pair<const LoadedObject*, Version>> members;
    for (const LoadedObject& object : run.resolution.objects) {
        const Component* component = component_of(object.elf->soname);
        // A wheel's renamed private front library is made to work with later parts.
        if (object.unloaded || !component || component->wheel != family || has(object.elf->soname, "-")) continue;
        const Version release = container.inventory.release_of(container.tree.find(object.real_path)).first(3);
        const bool is_same_major =
            members.empty() || library_suffix(object.elf->soname) == library_suffix(members.front().first->elf->soname);
        if (release.size() == 3 && is_same_major) members.emplace_back(&object, release);
    }
    const auto* odd = find_first(members, [&](const auto& member) { return member.second != members.front().second; });
    if (!odd) return std::nullopt;
    const auto& [front, release] = members.front();
    const bool parts_differ = family == "cudnn" && std::ranges::any_of(members, [&](const auto& member) {
                                  return member.first != front && member.second != odd->second;
                              });
    Violation violation = violation_for(
        run.program,
        fmt::format("{} mixes `{}` {} with `{}` {}, so calls to it {} fail", run.program.title, front->elf->soname,
                    release.text(), odd->first->elf->soname, odd->second.text(), parts_differ ? "will" : "may"));
    if (!parts_differ) violation.impact = Impact::hazard;
    violation.library = odd->first->elf->soname;
    violation.subject = dir_name(odd->first->real_path);
    for (const LoadedObject* object : {front, odd->first}) {
        violation.notes.push_back(winner_note(container, run.resolution, *object));
    }
    violation.help = "keep one release of it within reach";
    violation.variable = library_path;
    for (const LoadedObject* object : {odd->first, front}) {
        append(violation.remedies, ways_to_drop(container, *object));
    }
    for (const LoadedObject* object : {front, odd->first}) {
        append(violation.remedies, ways_to_reach(container, {{object->elf->soname, object->path}}));
    }
    return violation;
}

Violations check_mixed_family(const Diagnosis& diagnosis) {
    Violations violations;
    for (const Run& run : diagnosis.container.runs) {
        for (const std::string_view family : {"cudnn", "cublas"}) {
            const auto is_reported = [&](const Fault& fault) {
                return fault.run == &run && library_stem(fault.library).starts_with(family);
            };
            if (std::ranges::any_of(diagnosis.faults, is_reported)) continue;
            if (std::optional<Violation> violation = mix_in_family(diagnosis.container, run, family)) {
                violations.push_back(std::move(*violation));
            }
        }
    }
    return violations;
}

}  // namespace

Rule mixed_family_rule() {
    return {"mixed-family",
            "the parts of cuDNN or cuBLAS come from different releases",
            mixed_family_explanation,
            {"CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", "CUDNN_STATUS_VERSION_MISMATCH",
             "CUDNN_STATUS_NOT_INITIALIZED", "CUBLAS_STATUS_INVALID_VALUE"},
            check_mixed_family};
}

}  // namespace imgcheck
