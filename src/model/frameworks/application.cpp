#include "frameworks/application.hpp"

#include <set>

#include "frameworks/alternatives.hpp"
#include "shell/context.hpp"

namespace imgcheck {
namespace {

/// Each costs a resolution of the whole process.
constexpr std::size_t most_deferred_imports = 64;

/// Turns what import graphs always attempt into the loads of one process.
class ImportLoads {
public:
    /// `route` leads to the graph's own entry.
    ImportLoads(const SitePackages& site, const ImportGraph& graph, Strings route, Program& program)
        : site_(site), graph_(graph), route_(std::move(route)), program_(program) {}

    void add_all() {
        // At one position the calls and the guarded imports come first, since the certain module starts after them.
        std::multimap<std::pair<std::size_t, bool>, std::function<void()>> steps;
        for (const WatchedCall& call : graph_.calls) {
            if (call.is_attempted && call.is_exact && opens_library(call)) {
                steps.emplace(std::pair(call.position, false), [&] { add_call(call); });
            } else if (call.is_unhandled && call.is_exact && asks_pathfinder(call)) {
                steps.emplace(std::pair(call.position, false), [&] { add_pathfinder_call(call); });
            }
        }
        for (int index = 0; index < std::ssize(graph_.modules); ++index) {
            const ImportedModule& module = graph_.at(index);
            if (module.is_certain || module.is_attempted) {
                steps.emplace(std::pair(module.position, module.is_certain), [this, index] { add_module(index); });
            }
        }
        for (const auto& [position, step] : steps) step();

        std::set<const Distribution*> packages;
        for (const WatchedCall& call : graph_.calls) {
            const ImportedModule& module = graph_.at(call.module);
            if (!module.is_certain || !opens_library(call) || site_.claimant(module.path)) continue;
            const Distribution* package = distribution_of(module);
            if (package && packages.insert(package).second) add_own_library(*package, call.module);
        }
    }

private:
    Strings route_to(int module) const {
        Strings whole = route_;
        append(whole, graph_.route(module));
        return whole;
    }

    Load& open(Strings names, int module, bool is_certain) {
        Load& load = program_.open(std::move(names), is_certain ? Weight::start : Weight::optional);
        load.imported_through = route_to(module);
        load.may_be_preloaded = true;
        load.survives_unbound = true;
        return load;
    }

    void add_module(int index) {
        const ImportedModule& module = graph_.at(index);
        const Program* framework = site_.claimant(module.path);
        if (framework && frameworks_.emplace(framework, module.is_certain).second) add_framework(*framework, index);
        if (module.is_extension && !is_left_to(framework, module.path)) open({module.path}, index, module.is_certain);
    }

    void add_call(const WatchedCall& call) {
        if (site_.claimant(graph_.at(call.module).path)) return;
        open({call.literals.front()}, call.module, call.is_certain).global = call.is_global;
    }

    /// Each release of cuda-pathfinder looks in more places, so only a library that is nowhere is known to fail.
    void add_pathfinder_call(const WatchedCall& call) {
        const std::string& stem = call.literals.front();
        const std::string name = fmt::format("lib{}.so", stem);
        if (site_.claimant(graph_.at(call.module).path) || !component_of(name)) return;
        if (!site_.inventory.catalog.libraries_like(name + "*").empty()) return;
        const Distribution* tagged = site_.package("*-cu1[0-9]");
        const Version cuda = tagged ? Version::parse(tagged->name.substr(tagged->name.size() - 2)) : program_.cuda;
        open({cuda ? soname_in(stem, cuda) : name}, call.module, true);
    }

    /// A description knows better than the imports how its framework gets CUDA.
    bool is_left_to(const Program* framework, const std::string& path) const {
        const ElfFacts* elf = site_.tree.find(path).elf();
        return framework && elf && std::ranges::any_of(elf->needed, is_cuda_library);
    }

    /// What it loads as it is imported: all up to the last load that the import needs.
    void add_framework(const Program& framework, int module) {
        std::vector<Load> loads = framework.workload.loads;
        while (!loads.empty() && loads.back().weight != Weight::start) loads.pop_back();
        for (Load& load : loads) {
            if (load.weight != Weight::start && load.weight != Weight::optional) continue;
            if (!graph_.at(module).is_certain) load.weight = Weight::optional;
            load.imported_through = route_to(module);
            program_.workload.loads.push_back(std::move(load));
        }
        if (framework.description->extensions.libraries.empty() || !framework.uses_gpu()) return;
        program_.base = framework.description;
        program_.cuda = framework.cuda;
    }

    const Distribution* distribution_of(const ImportedModule& module) const {
        const std::string folder = dir_name(module.path);
        if (site_.root_of(module.path).empty() || module.is_application) return nullptr;
        if (const Distribution* named = site_.package(project_name(before(module.name, ".")))) {
            return named;
        }
        const auto files = site_.inventory.catalog.elf_files_in(folder);
        return files.empty() || folder == site_.root_of(module.path)
                   ? nullptr
                   : site_.inventory.packages.owner(site_.tree.find(files.front().first));
    }

    /// A package that opens libraries by hand and has no extension module works only if one of its own loads.
    void add_own_library(const Distribution& package, int module) {
        if (program_.base && contains(program_.base->extensions.tolerant, package.name)) return;
        Strings libraries;
        std::set<std::string> needed;
        for (const OwnedFile& file : package.binaries) {
            if (is_module_file(file.path)) return;
            if (!has(base_name(file.path), ".so") || has(file.path, ".libs/")) continue;
            libraries.push_back(file.path);
            if (const ElfFacts* elf = site_.tree.find(file.path).elf()) {
                needed.insert(elf->needed.begin(), elf->needed.end());
            }
        }
        Strings choices;
        for (const Strings& builds : group_alternatives(site_, libraries)) append(choices, builds);
        std::erase_if(choices, [&](const std::string& path) { return needed.contains(base_name(path)); });
        if (choices.empty()) return;
        // Such packages often take the system's copy if their own is gone.
        const std::string stem(before(before(base_name(choices.front()), "."), "_"));
        for (const std::string& path : site_.inventory.catalog.libraries_like(stem + ".so*")) {
            if (path_in_site(path).empty()) add_unique(choices, base_name(path));
        }
        open(std::move(choices), module, true).lazy = true;
    }

    const SitePackages& site_;
    const ImportGraph& graph_;
    Strings route_;
    Program& program_;
    std::set<std::pair<const Program*, bool>> frameworks_;
};

/// Whether the application's own code imports this module of another package.
bool crosses_into_package(const PythonCommand& command, const ImportedModule& module) {
    return module.importer >= 0 && !module.is_application && command.imports->at(module.importer).is_application;
}

std::string title_of(const PythonCommand& command) {
    const std::vector<ImportedModule>& modules = command.imports->modules;
    const Strings route = modules.empty() ? Strings() : command.imports->route(0);
    if (route.empty()) return command.python.executable;
    return route.front() == "-c" ? "`python -c`" : route.front();
}

}  // namespace

std::vector<Program> application_programs(const SitePackages& site, const PythonCommand& command) {
    const ImportGraph& graph = *command.imports;
    Program application = site.new_program("command", Role::application, title_of(command),
                                           graph.modules.empty() ? "" : graph.modules.front().path);

    application.workload.environment = command.invocation.environment;
    application.workload.working_directory = command.invocation.directory;
    application.reach = command.invocation.is_certain ? Reach::certain : Reach::possible;
    application.rescues.push_back({Condition::Kind::unless_package_preloads});
    ImportLoads(site, graph, {}, application).add_all();

    std::vector<Program> programs{application};
    if (command.is_main && !command.invocation.is_certain) {
        programs.front().conditions = {{Condition::Kind::if_branch_runs, script_title(command.invocation.script)}};
    }
    for (const ImportedModule& module : graph.modules) {
        if (module.is_certain || !crosses_into_package(command, module)) continue;
        if (programs.size() > most_deferred_imports) {
            programs.front().unknowns.push_back(
                {.what = fmt::format("what {} loads for its optional imports after the first {}", application.title,
                                     most_deferred_imports)});
            break;
        }
        Program later = application;
        later.module = module.name;
        later.reach = Reach::possible;
        later.conditions = {{Condition::Kind::if_imported, module.name}};
        ImportLoads(site, site.inventory.imports.of_module(command.python, module.name), graph.route(module.importer),
                    later)
            .add_all();
        if (later.workload.loads.size() > application.workload.loads.size()) programs.push_back(std::move(later));
    }
    return programs;
}

}  // namespace imgcheck
