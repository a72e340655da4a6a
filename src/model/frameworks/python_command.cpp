#include "frameworks/python_command.hpp"

#include "cuda/components.hpp"
#include "launchers/python_line.hpp"
#include "python/outline.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

bool opens_library(const WatchedCall& call) {
    return is_one_of(call.function, {"CDLL", "PyDLL", "LoadLibrary", "dlopen", "load_library"});
}

bool asks_pathfinder(const WatchedCall& call) { return call.function == "load_nvidia_dynamic_lib"; }

const ImportedModule* PythonCommand::module_named(std::string_view name) const {
    return find_first(imports->modules, [&](const ImportedModule& module) { return module.name == name; });
}

const ImportedModule* PythonCommand::certain_module_in(const std::string& path) const {
    const auto end = std::ranges::partition_point(imports->modules, &ImportedModule::is_certain);
    const auto found = std::find_if(imports->modules.begin(), end,
                                    [&](const ImportedModule& module) { return is_within(module.path, path); });
    return found == end ? nullptr : &*found;
}

bool PythonCommand::preloads_by_hand() const {
    return std::ranges::any_of(imports->calls, [&](const WatchedCall& call) {
        if (!imports->at(call.module).is_application) return false;
        if (!opens_library(call)) return asks_pathfinder(call) || replaces_process(call.function);
        // One that always happens with a known name is a load of the process itself.
        if (call.is_exact) return !call.is_attempted && is_cuda_library(call.literals.front());
        return true;
    });
}

std::vector<PythonCommand> find_python_commands(const FileTree& tree, const Inventory& inventory, const Start& start,
                                                const Launchers& launchers) {
    std::vector<PythonCommand> commands;
    for (const Invocation& invocation : start.invocations) {
        if (!base_name(invocation.arguments.front()).starts_with("python")) continue;
        const auto is_same = [&](const PythonCommand& known) {
            return known.invocation.arguments == invocation.arguments &&
                   known.invocation.environment == invocation.environment &&
                   known.invocation.directory == invocation.directory;
        };
        Environment heeded = invocation.environment;
        for (const char* name : {"PYTHONHOME", "PYTHONPATH", "PYTHONNOUSERSITE"}) {
            if (!PythonLine::parse(invocation.arguments).reads_variables()) heeded.unset(name);
        }
        std::optional<Python> python = describe_python(tree, invocation.arguments.front(), heeded);
        PythonCommand* same = find_first(commands, is_same);
        if (same && invocation.is_main) same->is_main = true;
        if (!python || same) continue;
        const ImportGraph& imports = inventory.imports.of_command(*python, invocation.arguments, invocation.environment,
                                                                  invocation.directory, launchers);
        commands.push_back({std::move(*python), invocation, &imports, invocation.is_main});
    }
    return commands;
}

}  // namespace imgcheck
