#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view julia_system_library_explanation = R"(
CUDA.jl brings its toolkit as artifacts and needs no other. With a toolkit on LD_LIBRARY_PATH, what its libraries
need in turn comes from the system, and the two releases are mixed. CUDA.jl warns of it at start-up.

Take the toolkit off LD_LIBRARY_PATH. To use the system's toolkit throughout, set `local = "true"` under
`[CUDA_Runtime_jll]` in LocalPreferences.toml.
)";

Violations check_julia_system_library(const Diagnosis& diagnosis) {
    Violations violations;
    for (const Run& run : diagnosis.container.runs) {
        const std::string& toolkit = run.program.own_toolkit;
        if (toolkit.empty()) continue;
        const auto is_from = [&](const LoadedObject& object, bool artifact) {
            return component_of(object.name) && is_within(object.path, toolkit) == artifact;
        };
        const auto& objects = run.resolution.objects;
        const LoadedObject* stranger =
            find_first(objects, [&](const LoadedObject& object) { return is_from(object, false); });
        if (!stranger || !find_first(objects, [&](const LoadedObject& object) { return is_from(object, true); })) {
            continue;
        }
        violations.push_back(
            {.impact = Impact::hazard,
             .message = fmt::format(
                 "{} gets `{}` from the system and not from its artifacts, which fails if the releases differ",
                 run.program.title, stranger->name),
             .library = stranger->name,
             .affected = {{run.program.id(), run.program.label()}},
             .notes = {winner_note(diagnosis.container, run.resolution, *stranger)},
             .help = "take the toolkit off LD_LIBRARY_PATH",
             .variable = library_path,
             .remedies = ways_to_drop(diagnosis.container, *stranger)});
    }
    return violations;
}

}  // namespace

Rule julia_system_library_rule() {
    return {"julia-system-library",
            "a system library shadows one of CUDA.jl's own",
            julia_system_library_explanation,
            {"was loaded from a system path"},
            check_julia_system_library};
}

}  // namespace imgcheck
