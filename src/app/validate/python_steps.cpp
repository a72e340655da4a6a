#include "validate/python_steps.hpp"

#include "launchers/python_line.hpp"
#include "python/module_finder.hpp"
#include "python/outliner.hpp"
#include "python/start_steps.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using Need = PythonStep::Need;

/// The package that the command starts, if it was installed from a folder, a file or a repository and not from an
/// index. It is then the application, though it lies in site-packages.
std::string installed_application(const Container& container, const PythonCommand& command) {
    const ImportGraph& graph = *command.imports;
    const auto is_started = [&](const ImportedModule& module) {
        return !path_in_site(module.path).empty() && module.is_certain &&
               (module.importer < 0 ||
                dir_name(graph.at(module.importer).path) == join_path(command.python.prefix, "bin"));
    };
    const ImportedModule* first = find_first(graph.modules, is_started);
    if (!first) return {};
    const std::string package(before(first->name, "."));
    const auto is_its_record = [&](const std::string& path) {
        const std::string distribution = lowercase(before(base_name(dir_name(path)), "-"));
        return has(distribution, lowercase(package)) || has(lowercase(package), distribution);
    };
    const Strings records = command.python.find_all(container.tree, "*.dist-info/direct_url.json");
    return std::ranges::any_of(records, is_its_record) ? package : "";
}

PythonSteps steps_of_command(const Container& container, const PythonCommand& command) {
    const ImportGraph& graph = *command.imports;
    const std::string installed = installed_application(container, command);
    const auto is_own = [&](const ImportedModule& module) {
        return module.is_application || (!installed.empty() && before(module.name, ".") == installed);
    };
    // At one position a guarded import comes first, since the certain module starts after it.
    std::multimap<std::pair<std::size_t, bool>, PythonStep> ordered;
    for (const ImportedModule& module : graph.modules) {
        if (!module.is_certain && !module.is_attempted) continue;
        PythonStep step{.need = module.is_certain ? Need::certain : Need::guarded};
        if (module.is_application && module.is_extension) {
            step.files = {module.path};
        } else if (!is_own(module) && (module.importer < 0 || is_own(graph.at(module.importer)))) {
            step.module = module.name;
        } else {
            continue;
        }
        ordered.emplace(std::pair(module.position, module.is_certain), std::move(step));
    }
    PythonSteps steps;
    for (auto& [position, step] : ordered) steps.push_back(std::move(step));
    for (const MissingModule& missing : graph.missing) {
        if (!missing.is_fatal || missing.name.starts_with('.')) continue;
        if (missing.importer >= 0 && !is_own(graph.at(missing.importer))) continue;
        const ImportedModule* package = command.module_named(missing.name.substr(0, missing.name.rfind('.')));
        PythonStep& step = steps.emplace_back(PythonStep{missing.name});
        if (package && is_own(*package)) step.folders = {dir_name(package->path)};
    }
    const auto add_name = [&](const ImportedModule* source, std::string_view name) {
        if (source && !is_own(*source) && name != "*") {
            steps.push_back({.module = source->name, .attribute = std::string(name)});
        }
    };
    for (const ImportedModule& module : graph.modules) {
        if (!module.is_certain || !is_own(module)) continue;
        for (const Step& step : parse_outline(outline_at(container.tree, module.path))) {
            if (holds_step({step}, Op::exit)) break;
            for (const std::string& name : step.op == Op::import_from ? words(after(step.text, " ")) : Strings()) {
                add_name(command.module_named(before(step.text, " ")), before(name, "="));
            }
        }
    }
    for (const ImportFault& fault : graph.faults) {
        if (fault.is_fatal && fault.kind == ImportFault::Kind::attribute && fault.source >= 0 &&
            is_own(graph.at(fault.user))) {
            add_name(&graph.at(fault.source), fault.name);
        }
    }
    return steps;
}

/// The files that a package opens only once it is used.
PythonSteps later_loads(const Program& program) {
    PythonSteps steps;
    for (const Load& load : program.workload.loads) {
        const std::string& name = load.names.front();
        const bool is_described = program.description && program.conditions.empty() && component_of(name);
        if (load.weight == Weight::gpu && (is_within(name, program.directory) || is_described)) {
            steps.push_back({"", load.names, load.requester, load.is_guessed ? Need::guessed : Need::certain});
        }
    }
    return steps;
}

bool is_importable(const Container& container, const Program& program) {
    return program.description ||
           !container.inventory.imports.of_module(*program.python, program.module).modules.empty();
}

bool has_step(const Steps& steps, const std::function<bool(const Step&)>& test) {
    return std::ranges::any_of(steps, [&](const Step& step) { return test(step) || has_step(step.body, test); });
}

}  // namespace

bool prepares_imports(const FileTree& tree, const PythonCommand& command) {
    const auto changes_search = [](const Step& step) {
        return contains(
            std::array{Op::add_path, Op::hook, Op::supply, Op::change_directory, Op::process, Op::set_attribute},
            step.op);
    };
    const auto imports = [](const Step& step) { return step.op == Op::import || step.op == Op::import_from; };
    const auto calls_package = [&](const Step& step) {
        const ImportedModule* owner = command.module_named(before(step.text, "."));
        return step.op == Op::call && (!owner || !path_in_site(owner->path).empty());
    };
    for (const ImportedModule& module : command.imports->modules) {
        if (!module.is_application || !module.is_attempted) continue;
        const std::string code =
            module.path.empty()
                ? outline_of_source(PythonLine::parse(command.invocation.arguments).target, WatchList({}))
                : "";
        const std::string_view outline = code.empty() ? outline_at(tree, module.path) : code;
        Steps steps = parse_outline(outline);
        if (!variables_set_in(outline).empty() || has_step(steps, changes_search)) return true;
        // What the entry does after its last import prepares nothing.
        while (module.importer < 0 && !steps.empty() && !has_step({steps.back()}, imports)) steps.pop_back();
        std::erase_if(steps, [&](const Step& step) { return is_function(step.op) && !has_step(step.body, imports); });
        if (has_step(steps, calls_package)) return true;
    }
    return false;
}

const PythonCommand* command_of(const Container& container, const Program& application) {
    return find_first(container.python_commands, [&](const PythonCommand& command) {
        const std::vector<ImportedModule>& modules = command.imports->modules;
        return command.python.executable == application.workload.executable &&
               application.directory == (modules.empty() ? "" : modules.front().path);
    });
}

PythonSteps steps_of(const Container& container, const Program& program) {
    if (program.role == Role::application) {
        const PythonCommand* command = command_of(container, program);
        return command ? steps_of_command(container, *command) : PythonSteps();
    }
    PythonSteps steps;
    if (program.base) steps.push_back({program.base->module});
    if (program.description && !program.description->exercise.empty()) return steps;
    if (!program.module.empty() && is_importable(container, program)) steps.push_back({program.module});
    append(steps, later_loads(program));
    return steps;
}

bool starts_from(const Container& container, const Program& program, const Program& framework) {
    if (!framework.description || program.description == framework.description) return false;
    if (program.base || program.description) return program.base == framework.description;
    for (const ImportedModule& module :
         container.inventory.imports.of_module(*program.python, program.module).modules) {
        if (!module.is_certain || (module.is_extension && is_within(module.path, program.directory))) break;
        if (module.name == framework.module) return true;
    }
    return false;
}

}  // namespace imgcheck
