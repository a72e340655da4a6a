#include <set>

#include "rules/deployment/unknowns.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_module_explanation = R"(
The image's command always imports a module that its Python does not find. Usually a package was left out of the
requirements, was installed for another interpreter than the one that the command starts, or was compiled for another
version of Python. A directory of the application may also have been left out of a COPY, or off `sys.path`.

Install the package with the command's own interpreter, as in `python -m pip install`. Imports under `try`, behind
conditions and in functions that may not run are never reported.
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
    violation.help = fmt::format("install {} again with `{} -m pip`, or start the Python that it was built for",
                                 owner ? owner->name : "its package", python.executable);
}

void explain_absence(const Container& container, const PythonCommand& command, const std::string& name,
                     Violation& violation) {
    const Python& python = command.python;
    violation.message += fmt::format(": {} has no such module", python.executable);
    if (has(name, ".")) {
        violation.help = "copy it into the image, and see that .dockerignore does not leave it out";
        return;
    }
    violation.help =
        fmt::format("install the package that holds it for {}, or copy it into the image", python.executable);
    for (const std::string& directory :
         {command.invocation.directory, join_path(command.invocation.directory, "src")}) {
        if (!holds_module(container.tree, directory, name)) continue;
        violation.notes.push_back(fmt::format("it is in {}, which is not on sys.path", directory));
        violation.help = fmt::format("add {} to PYTHONPATH", directory);
        violation.candidates.push_back({{Edit::Kind::append, "PYTHONPATH", directory}});
        return;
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

/// Whether an installed package always requires a distribution of the module's name, and that is not installed.
bool is_unmet_requirement(const Container& container, const Python& python, const std::string& module) {
    const std::string name = project_name(module);
    const auto asks_for_it = [&](const Requirement& one) { return one.marker.empty() && one.name == name; };
    const Distributions& packages = container.inventory.packages;
    return !packages.find(python.search_path, name) &&
           std::ranges::any_of(packages.all(), [&](const Distribution& package) {
               return contains(python.search_path, package.root) &&
                      std::ranges::any_of(package.requirements, asks_for_it);
           });
}

/// A mount that may hold the module, or that replaces the code which imports it.
std::string mount_for_module(const Container& container, const PythonCommand& command, const MissingModule& module) {
    Strings directories = command.python.search_path;
    directories.push_back(command.invocation.directory);
    for (int at = module.importer; at >= 0; at = command.imports->at(at).importer) {
        const std::string& path = command.imports->at(at).path;
        if (std::string mount = container.mount_over(path); !mount.empty()) return mount;
        if (!path.empty()) directories.push_back(dir_name(path));
    }
    for (const std::string& directory : directories) {
        for (const char* ending : {".py", "/__init__.py"}) {
            const std::string file = join_path(directory, replace_all(module.name, ".", "/") + ending);
            if (std::string mount = container.mount_over(file); !mount.empty()) return mount;
        }
    }
    return {};
}

Violation missing_module_violation(const Container& container, const PythonCommand& command,
                                   const MissingModule& module) {
    Strings route = command.imports->route(module.importer);
    const std::string importer = route.empty() || route.front() == "-c" ? "the command" : route.front();
    route.push_back(module.name);
    Violation violation{.reach = command.invocation.is_certain ? Reach::certain : Reach::possible,
                        .message = fmt::format("{} cannot import `{}`", importer, module.name),
                        .subject = module.name,
                        .chain = route.size() > 1 ? join(route, " → ") : ""};
    if (module.other_build.empty()) {
        explain_absence(container, command, module.name, violation);
    } else {
        explain_other_build(container, command.python, module.other_build, violation);
    }
    const std::string& directory = command.invocation.directory;
    const bool is_entry = route.size() == 1 || (route.size() == 2 && route.front() == "-c");
    if (const std::string mount = mount_for_module(container, command, module); !mount.empty()) {
        violation.conditions.push_back(
            {Condition::Kind::unless_described, fmt::format("what is mounted at {} changes that", mount)});
    } else if (!module.mount_point.empty()) {
        violation.conditions.push_back({Condition::Kind::unless_mounted, module.mount_point});
    } else if (is_entry && violation.notes.empty() && awaits_code(container.tree, directory)) {
        violation.conditions.push_back({Condition::Kind::unless_mounted, directory});
    }
    if (container.settings.circumstances.unknown_variables.contains("PYTHONPATH")) {
        doubt_if_unknown(container, "PYTHONPATH", violation);
    }
    const Start& start = container.start;
    // An earlier Python process may generate or fetch code, as protoc's does.
    const bool is_first = &command == container.python_commands.data();
    if (!start.installing_script.empty() || !is_first) {
        violation.conditions.push_back({Condition::Kind::unless_script_installs, start.installing_script.empty()
                                                                                     ? "an earlier Python command"
                                                                                     : start.installing_script});
    }
    if (!start.unclear_script.empty()) {
        violation.conditions.push_back({Condition::Kind::unless_script_sets_path, start.unclear_script});
    }
    return violation;
}

Violations check_missing_module(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const PythonCommand& command : container.python_commands) {
        for (const MissingModule& module : command.imports->missing) {
            const auto is_same = [&](const Violation& known) { return known.subject == module.name; };
            if (!module.is_fatal || find_first(violations, is_same)) continue;
            const bool is_librarys =
                module.importer >= 0 &&
                !command.imports->modules.at(static_cast<std::size_t>(module.importer)).is_application;
            if (module.is_certain || !module.mount_point.empty() ||
                (is_librarys && is_unmet_requirement(container, command.python, module.name))) {
                violations.push_back(missing_module_violation(container, command, module));
            }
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
