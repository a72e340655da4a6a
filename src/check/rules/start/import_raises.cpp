#include "packages/python_version.hpp"
#include "rules/start/imports.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view import_raises_explanation = R"(
A module that the command always imports raises an exception as it runs. It refuses this version of Python or of another
package, lacks something that it insists on, or comes from a wheel that only says that the project was renamed.

The line that the finding names has the package's own message, which usually says what to install.
)";

Violation with_cause(const Container& container, const PythonCommand& command, const ImportFault& fault,
                     Violation violation) {
    const ImportedModule& module = command.imports->at(fault.user);
    const Distribution* refused = container.inventory.packages.find(command.python.search_path, fault.name);
    const Distribution* wheel = wheel_of(container, module);
    const std::string title = owner_title(container, module);
    violation.subject = module.name;
    violation.package = wheel ? wheel->name : "";
    violation.layer = container.tree.layer_of(module.path);
    if (fault.name == "python") {
        violation.message = fmt::format("{} refuses Python {}", title, command.python.version.text());
        violation.help = "use a version of Python that it supports, or another release of it";
    } else if (refused) {
        violation.message = fmt::format("{} refuses {}", title, refused->title());
        violation.evidence.read.push_back(
            join_path(refused->root, refused->files.empty() ? "" : refused->files.back()));
        explain_versions(container, command.python, wheel, refused, violation);
    } else {
        violation.message = fmt::format("{} always raises as `{}` is imported", title, module.name);
        violation.help = "read its message at that line";
        // It may raise for want of a module.
        for (const MissingModule& missing : command.imports->missing) {
            if (missing.importer != fault.user) continue;
            violation.notes.push_back(fmt::format("it does not find `{}`", missing.name));
            append(violation.evidence.absent, command.python.install_path);
            violation.evidence.absent.push_back(join_path(command.invocation.directory, before(missing.name, ".")));
            violation.evidence.variables = {"PYTHONPATH"};
        }
    }
    return violation;
}

/// For a package that compares its dependencies with a table of its own, which has the bounds of its requirements.
void check_table(const Container& container, const PythonCommand& command, const Description& description,
                 Violations& violations) {
    const ImportedModule* checker = command.module_named(description.imports.checks_versions_in);
    const Distribution* wheel = checker && checker->is_certain ? wheel_of(container, *checker) : nullptr;
    for (const std::string& name : wheel ? description.imports.checked_requirements : Strings()) {
        const Requirement* declared = requirement_on(container, command.python, *wheel, name);
        const Distribution* other = container.inventory.packages.find(command.python.search_path, name);
        if (!declared || !other || specifier_accepts(declared->specifier, other->version)) continue;
        Violation& violation = violations.emplace_back(
            violation_for(command, checker->tick, fmt::format("{} refuses {}", wheel->title(), other->title())));
        violation.subject = checker->name + " " + name;
        violation.chain =
            join(command.imports->route(static_cast<int>(checker - command.imports->modules.data())), " → ");
        violation.evidence.read = {checker->path};
        explain_versions(container, command.python, wheel, other, violation);
    }
}

Violations check_import_raises(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const PythonCommand& command : container.python_commands) {
        for (const ImportFault& fault : command.imports->faults) {
            if (fault.kind != ImportFault::Kind::raises) continue;
            if (std::optional<Violation> violation = violation_for(container, command, fault)) {
                violations.push_back(with_cause(container, command, fault, std::move(*violation)));
            }
        }
        for (const Description& description : container.settings.descriptions->all()) {
            if (!description.imports.checks_versions_in.empty()) {
                check_table(container, command, description, violations);
            }
        }
    }
    return violations;
}

}  // namespace

Rule import_raises_rule() {
    return {"import-raises",
            "a Python module that the command imports always raises",
            import_raises_explanation,
            {"is required for a normal functioning of this module", "has been renamed to"},
            check_import_raises};
}

}  // namespace imgcheck
