#include <set>

#include "analysis/caller_view.hpp"
#include "packages/suppliers.hpp"
#include "rules/advice.hpp"
#include "rules/start/imports.hpp"
#include "shell/kept_words.hpp"
#include "start/caller.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_module_explanation = R"(
The image's command always imports a module that its Python does not find. Usually a package was left out of the
requirements, was installed for another interpreter than the one that the command starts, or was compiled for another
version of Python. A directory of the application may also have been left out of a COPY, or off `sys.path`, and a
step that trims the image may have deleted a part of a package.

Install the package for the command's own interpreter, with pip, uv or conda. Imports under `try`, behind
conditions and in functions that may not run are never reported.

Apptainer ignores WORKDIR and gives the caller's HOME, so there Python finds neither the modules in the image's working
directory nor those of `pip install --user`. PYTHONPATH and PYTHONUSERBASE name them wherever the container starts.
)";

bool holds_module(const FileTree& tree, const std::string& directory, const std::string& name) {
    const std::string stem = join_path(directory, name);
    return tree.is_file(stem + ".py") || !tree.glob(stem + "/*.py").empty() || !tree.glob(stem + ".*so").empty();
}

/// A development image has its packages, and gets its code from a mount.
bool awaits_code(const FileTree& tree, const std::string& directory) {
    return directory != "/" && tree.glob(directory + "/*.py").empty() && tree.glob(directory + "/*/*.py").empty() &&
           tree.glob(directory + "/*/*/*.py").empty();
}

void explain_other_build(const Container& container, const Python& python, const std::string& file,
                         Violation& violation) {
    violation.message += fmt::format(": it was built for another Python than {}", python.version.text());
    violation.notes.push_back(fmt::format("the image has {}{}", file, container.origin_of(file)));
    violation.layer = container.tree.layer_of(file);
    const Distribution* owner = container.inventory.packages.owner(container.tree.find(file));
    if (owner) violation.package = owner->name;
    violation.help = fmt::format("install {} again for {}, or start the Python that it was built for",
                                 owner ? owner->name : "its package", python.executable);
}

/// The project that holds a module, by the table or by what an installed package asks for, perhaps only in an extra.
/// Never by the module's name alone, since anyone may own a project of that name.
std::string project_with(const Container& container, const Python& python, const std::string& module) {
    if (std::string known = project_with_module(module); !known.empty()) return known;
    const std::string name = project_name(module);
    const bool is_asked_for = std::ranges::any_of(container.inventory.packages.all(), [&](const Distribution& one) {
        return contains(python.search_path, one.root) &&
               std::ranges::any_of(one.requirements, [&](const Requirement& wanted) {
                   return wanted.name == name && wanted.location.empty();
               });
    });
    return is_asked_for ? name : "";
}

void explain_absence(const Container& container, const PythonCommand& command, const Distribution* user,
                     const std::string& name, Violation& violation) {
    const Python& python = command.python;
    violation.message += fmt::format(": {} has no such module", python.executable);
    if (has(name, ".")) {
        const ImportedModule* package = command.module_named(name.substr(0, name.rfind('.')));
        const Distribution* wheel = package ? container.inventory.packages.wheel_listing(package->path) : nullptr;
        violation.help = "copy it into the image, and see that .dockerignore does not leave it out";
        if (!wheel) return;
        violation.notes.push_back(fmt::format("{} has no such part", wheel->title()));
        explain_versions(container, python, user, wheel, violation);
        return;
    }
    violation.help =
        fmt::format("install the package that holds it for {}, or copy it into the image", python.executable);
    if (user) {
        const Requirement* declared = requirement_on(container, python, *user, project_name(name));
        violation.notes.push_back(
            fmt::format("{} imports it, and requires {}", user->title(),
                        declared ? fmt::format("`{}`", declared->text()) : "no package of that name"));
    }
    for (const std::string& directory :
         {command.invocation.directory, join_path(command.invocation.directory, "src")}) {
        if (!holds_module(container.tree, directory, name)) continue;
        violation.notes.push_back(fmt::format("it is in {}, which is not on sys.path", directory));
        violation.help = fmt::format("add {} to PYTHONPATH", directory);
        violation.remedies.push_back({{Change::Kind::append, "PYTHONPATH", directory}});
        return;
    }
    if (const std::string project = project_with(container, python, name); !project.empty()) {
        violation.help = fmt::format("install {} for {}", project, python.executable);
        propose(container, python, {{Change::Kind::find_release, project, user ? user->name : ""}}, violation);
    }
    std::set<std::string> roots;
    for (const Distribution& package : container.inventory.packages.all()) {
        if (package.manager == Manager::pip && !contains(python.search_path, package.root)) roots.insert(package.root);
    }
    for (const std::string& root : roots) {
        if (!holds_module(container.tree, root, name)) continue;
        violation.notes.push_back(fmt::format("it is installed in {}, which that Python does not search", root));
        violation.help = fmt::format("install it for {}, or start the Python that has it", python.executable);
    }
}

void explain_deletion(const Container& container, const Python& python, const MissingModule& module,
                      Violation& violation) {
    violation.message += fmt::format(": {} was installed with it, and the file is gone", module.wheel->title());
    violation.package = module.wheel->name;
    violation.notes.push_back(fmt::format("its RECORD lists {}", module.recorded_path));
    violation.help = fmt::format("keep that file in the image, or install {} again", module.wheel->name);
    propose(container, python, {{Change::Kind::restore_wheel, module.wheel->name + "==" + module.wheel->version}},
            violation);
}

Violation missing_module_violation(const Container& container, const PythonCommand& command,
                                   const MissingModule& module) {
    const Invocation& invocation = command.invocation;
    Strings route = command.imports->route(module.importer);
    const std::string importer = route.empty() || route.front() == "-c" ? "the command" : route.front();
    const std::string name = consists_of(module.name, ".") ? module.name : shown_command(module.name);
    route.push_back(name);
    Violation violation =
        violation_for(command, module.evidence.moment.tick, fmt::format("{} cannot import `{}`", importer, name));
    violation.evidence = module.evidence;
    violation.evidence.moment.step = invocation.step;
    if (violation.evidence.empty()) violation.evidence.read = {command.python.executable};
    violation.subject = module.name;
    if (route.size() > 1) violation.chain = join(route, " → ");
    if (name.starts_with('.')) {
        violation.message += fmt::format(": the import is relative, and {} is not run as part of such a package",
                                         route[route.size() - 2]);
        violation.help = "start it with `python -m PACKAGE.MODULE`, or import by the whole name";
    } else if (!module.other_build.empty()) {
        explain_other_build(container, command.python, module.other_build, violation);
    } else if (module.wheel) {
        explain_deletion(container, command.python, module, violation);
    } else {
        const Distribution* user =
            module.importer < 0 ? nullptr : wheel_of(container, command.imports->at(module.importer));
        explain_absence(container, command, user, name, violation);
        const bool is_entry = route.size() == 1 || (route.size() == 2 && route.front() == "-c");
        // The caller's directory is always empty here, which says nothing of what `-c` means to import.
        const bool is_callers = container.view && invocation.directory == caller::directory && route.size() > 1;
        if (is_entry && violation.notes.empty() && violation.evidence.mount_point.empty() &&
            awaits_code(container.tree, is_callers ? container.view->own_directory : invocation.directory)) {
            violation.evidence.mount_point = invocation.directory;
        }
    }
    return violation;
}

Violations check_missing_module(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const PythonCommand& command : container.python_commands) {
        for (const MissingModule& module : command.imports->missing) {
            if (module.is_fatal) violations.push_back(missing_module_violation(container, command, module));
        }
    }
    return violations;
}

}  // namespace

Rule missing_module_rule() {
    return {"missing-module",
            "the command imports a Python module that is not there",
            missing_module_explanation,
            {"ModuleNotFoundError: No module named", "No module named"},
            check_missing_module};
}

}  // namespace imgcheck
