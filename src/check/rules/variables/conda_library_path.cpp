#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view conda_library_path_explanation = R"(
conda's programs and libraries carry an RPATH to their own prefix, so a correct environment needs no variable.
Advice to add `$CONDA_PREFIX/lib` to LD_LIBRARY_PATH does harm: every system program then gets conda's libtinfo,
libssl and libstdc++.
)";

Violations check_conda_library_path(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    const auto matters = [](const Fault& fault) { return fault.cause != Cause::unreached; };
    if (std::ranges::any_of(diagnosis.faults, matters)) return violations;
    for (const Run& run : container.runs) {
        const std::optional<Python>& python = run.program.python;
        const auto any_library = [&](const auto& test) {
            return std::ranges::any_of(run.resolution.objects, [&](const LoadedObject& object) {
                return component_of(object.name) && test(object);
            });
        };
        if (!python || !python->is_conda ||
            any_library([](const LoadedObject& object) { return object.route.via == Via::environment; })) {
            continue;
        }
        if (!any_library([&](const LoadedObject& object) { return is_within(object.real_path, python->prefix); })) {
            continue;
        }
        const Strings entries = container.start.environment.entries(library_path);
        const bool is_listed = std::ranges::any_of(entries, [&](const std::string& entry) {
            return container.tree.real_path(entry) == python->prefix + "/lib";
        });
        violations.push_back(
            {.impact = Impact::fact,
             .message = fmt::format(
                 "the conda environment {} finds its CUDA libraries by itself, and needs no LD_LIBRARY_PATH",
                 python->prefix),
             .subject = python->prefix,
             .help = is_listed ? fmt::format("take {}/lib off the path, where it shadows the system's libraries",
                                             python->prefix)
                               : "nothing"});
    }
    return violations;
}

}  // namespace

Rule conda_library_path_rule() {
    return {"conda-library-path",
            "a conda environment finds its CUDA libraries without LD_LIBRARY_PATH",
            conda_library_path_explanation,
            {},
            check_conda_library_path};
}

}  // namespace imgcheck
