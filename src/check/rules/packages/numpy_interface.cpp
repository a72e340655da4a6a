#include "rules/advice.hpp"
#include "rules/start/imports.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view numpy_interface_explanation = R"(
NumPy 2 changed its binary interface. A module that was compiled against NumPy 1 asks for the old one as it is imported,
and NumPy 2 refuses. Older wheels put no upper bound on NumPy, so a rebuild of an unchanged image can bring this.
A Cython module raises ValueError, so `except ImportError` around its import does not help.

Use a release of the package that was built for NumPy 2, or pin `numpy<2`.
)";

/// Whether a ValueError from the module ends the program. `is_fatal` says so of an ImportError.
bool dies_of_value_error(const Container& container, const Program& program, const std::string& path, bool is_fatal) {
    for (const PythonCommand& command : container.python_commands) {
        const ImportedModule* module = find_first(command.imports->modules, [&](const ImportedModule& one) {
            return one.path == path && (one.is_certain || one.unguarded_since);
        });
        if (!module || program.role != Role::application) continue;
        return module->unguarded_since &&
               !fails_to_load_between(container, command, *module->unguarded_since, module->tick);
    }
    return is_fatal;
}

Violations check_numpy_interface(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const Run& run : container.runs) {
        const Program& program = run.program;
        for (const LoadedObject& object : run.resolution.objects) {
            if (!program.python || !object.by_dlopen || object.unloaded || object.elf->named_modules.empty()) continue;
            const NumpyBuild build = numpy_build_of(container, *program.python, object.path);
            const bool is_imported = run.resolution.load_of(object.attempt).weight == Weight::start;
            const bool fails = build == NumpyBuild::raises_value_error
                                   ? dies_of_value_error(container, program, object.path, is_imported)
                                   : build != NumpyBuild::fits && is_imported;
            if (!fails) continue;
            const Distribution* numpy = container.inventory.packages.find(program.python->search_path, "numpy");
            const Distribution* owner = container.inventory.packages.owner(container.tree.find(object.real_path));
            const std::string culprit = owner ? owner->title() : base_name(object.path);
            Violation& violation = violations.emplace_back(violation_for(
                program,
                fmt::format("{} was compiled against NumPy 1, and NumPy {} is installed, so its import will fail",
                            culprit, numpy->version)));
            violation.subject = program.python->prefix + " " + (owner ? owner->name : culprit);
            violation.package = owner ? owner->name : "";
            violation.chain = chain_to(run.resolution, object.attempt, object.parent, object.name, false);
            violation.layer = numpy->layer;
            if (!is_imported) {
                violation.notes.emplace_back("it raises ValueError, which the handler around it does not catch");
            }
            violation.evidence.read = {object.path, numpy->root + "/numpy"};
            violation.help = "use a release that was built for NumPy 2, or pin numpy<2";
            propose(container, program, {{Change::Kind::install_wheel, "numpy<2"}}, violation);
            if (owner) propose(container, program, {{Change::Kind::find_release, owner->name}}, violation);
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
