#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view numpy_interface_explanation = R"(
NumPy 2 changed its binary interface. A module that was compiled against NumPy 1 asks for the old one as it is imported,
and NumPy 2 refuses. Older wheels put no upper bound on NumPy, so a rebuild of an unchanged image can bring this.

Use a release of the package that was built for NumPy 2, or pin `numpy<2`.
)";

/// NumPy's headers compile the name of its core into each module. Those of NumPy 2 try both names.
bool is_built_for_numpy_1(const ElfFacts& elf) {
    const auto fetches_interface = [&](const Import& import) {
        return elf.symbol_of(import).name == "PyCapsule_GetPointer";
    };
    return contains(elf.named_modules, "numpy.core._multiarray_umath") &&
           !contains(elf.named_modules, "numpy._core._multiarray_umath") &&
           std::ranges::any_of(elf.imports, fetches_interface);
}

Violations check_numpy_interface(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const Run& run : container.runs) {
        const Program& program = run.program;
        for (const LoadedObject& object : run.resolution.objects) {
            const bool is_imported = object.by_dlopen && run.resolution.load_of(object.attempt).weight == Weight::start;
            if (!program.python || !is_imported || object.unloaded || !is_built_for_numpy_1(*object.elf)) continue;
            const Distribution* numpy = container.inventory.packages.find(program.python->search_path, "numpy");
            const Distribution* owner = container.inventory.packages.owner(container.tree.find(object.real_path));
            if (!numpy || Version::parse(numpy->version) < Version{2} || owner == numpy) continue;
            const std::string culprit = owner ? owner->title() : base_name(object.path);
            Violation& violation = violations.emplace_back(violation_for(
                program,
                fmt::format("{} was compiled against NumPy 1, and NumPy {} is installed, so its import will fail",
                            culprit, numpy->version)));
            violation.subject = program.python->prefix + " " + (owner ? owner->name : culprit);
            violation.package = owner ? owner->name : "";
            violation.chain = chain_to(run.resolution, object.attempt, object.parent, object.name, false);
            violation.layer = numpy->layer;
            violation.evidence.read = {object.path, numpy->root + "/numpy"};
            violation.help = "use a release that was built for NumPy 2, or pin numpy<2";
            violation.command = command_for(container, program, {{Action::Kind::install_wheels, {"numpy<2"}}});
        }
    }
    return violations;
}

}  // namespace

Rule numpy_interface_rule() {
    return {"numpy-interface",
            "a module that was compiled against NumPy 1 meets NumPy 2",
            numpy_interface_explanation,
            {"A module that was compiled using NumPy 1.x cannot be run in", "_ARRAY_API not found",
             "numpy.dtype size changed", "numpy.core.multiarray failed to import"},
            check_numpy_interface};
}

}  // namespace imgcheck
