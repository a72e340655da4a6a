// Packages that link CUDA or a framework, or hold device code. Which of its files such a package opens is often decided
// at run time, so each is tried on its own, as a guess.
#include "frameworks/gpu_packages.hpp"

#include <set>

#include "frameworks/alternatives.hpp"

namespace imgcheck {
namespace {

/// The libraries and modules on `sys.path` that this Python could load, and that no description covers.
std::vector<ElfFile> undescribed_files(const SitePackages& site) {
    std::vector<ElfFile> files;
    for (const std::string& root : site.python.search_path) {
        for (const auto& [path, elf] : site.inventory.catalog.elf_files_in(root)) {
            const std::string name = base_name(path);
            const std::string inner = path.substr(root.size());
            // One entry of sys.path may lie inside another. What a wheel bundles counts through the files that need it.
            const bool is_candidate = site.root_of(path) == root && !elf->is_program() && has(name, ".so") &&
                                      !component_of(name) && !has(inner, "/test/") && !has(inner, "/tests/") &&
                                      !has(inner, ".libs/") && (!has(name, ".cpython-") || site.python.imports(name));
            if (is_candidate && !site.claimant(path)) files.emplace_back(path, elf);
        }
    }
    return files;
}

/// The installed framework that a file was compiled against, or null.
const Program* framework_linked_by(const SitePackages& site, const ElfFacts& elf) {
    return find_first(site.programs, [&](const Program& program) {
        return program.description && std::ranges::any_of(elf.needed, [&](const std::string& name) {
                   return matches_any(program.description->extensions.libraries, name);
               });
    });
}

/// NVIDIA's wheels hold plugins beside the libraries that load them.
bool is_part_of_component(const SitePackages& site, const std::string& path) {
    if (base_name(site.top_folder(path)) != "nvidia" || is_module_file(path)) return false;
    return std::ranges::any_of(site.tree.find(dir_name(path)).node->children,
                               [](const auto& child) { return component_of(child.first); });
}

bool is_gpu_file(const SitePackages& site, const ElfFile& file) {
    const ElfFacts& elf = *file.second;
    if (const Program* base = framework_linked_by(site, elf)) return base->uses_gpu();
    const bool computes_by_lookup =
        std::ranges::any_of(elf.looked_up_libraries, [](const std::string& stem) { return stem.starts_with("cu"); });
    return (!elf.device_code.empty() || computes_by_lookup || std::ranges::any_of(elf.needed, is_cuda_library)) &&
           !is_part_of_component(site, file.first);
}

/// Several distributions may share a namespace package, so its folders are the packages.
std::string package_folder(const SitePackages& site, const std::string& path) {
    std::string top = site.top_folder(path);
    const bool is_shared = base_name(top) == "nvidia" || !site.tree.exists(top + "/__init__.py");
    std::string second = path.substr(0, path.find('/', top.size() + 1));
    return is_shared && site.tree.exists(second + "/__init__.py") ? second : top;
}

/// Whether the command is one of this package's own programs.
bool owns_command(const PythonCommand& command, const std::string& folder) {
    const ImportedModule* first = command.certain_module_in(folder);
    if (!first || first->importer < 0) return first != nullptr;
    const ImportedModule& importer = command.imports->at(first->importer);
    return dir_name(importer.path) == join_path(command.python.prefix, "bin");
}

/// Whether the package's import calls a loader function, which may open a module that no import statement names.
bool opens_own_files(const PythonCommand& command, const std::string& folder) {
    return std::ranges::any_of(command.imports->calls, [&](const WatchedCall& call) {
        const ImportedModule& caller = command.imports->at(call.module);
        return opens_library(call) && caller.is_certain && is_within(caller.path, folder);
    });
}

void add_guessed_load(const SitePackages& site, const Strings& builds, bool trusts_modules, Program& program) {
    Load& load = program.open(builds, Weight::gpu);
    load.is_guessed = true;
    load.may_be_preloaded = true;
    // The command's imports decide about a module. If it is among the certain ones, the application loads it too.
    if (!trusts_modules && program.conditions.empty() && is_module_file(builds.front())) {
        program.load_conditions[builds.front()] = {{Condition::Kind::if_imported, site.module_name(builds.front())}};
    }
}

/// A package that does not link a framework may still count on what that has loaded, if it is imported first.
void borrow_loaded(const SitePackages& site, Program& program) {
    for (const Program& lender : site.programs) {
        if (!lender.description || lender.description->extensions.libraries.empty() || !lender.uses_gpu()) continue;
        const auto is_lender = [&](const ImportedModule& module) { return module.name == lender.module; };
        const bool is_loaded =
            (site.command && site.command->certain_module_in(lender.directory)) ||
            std::ranges::any_of(site.inventory.imports.of_module(site.python, program.module).modules, is_lender);
        for (Load load : is_loaded ? lender.workload.loads : std::vector<Load>()) {
            if (load.weight == Weight::feature) continue;
            load.weight = Weight::optional;
            program.workload.loads.push_back(std::move(load));
        }
    }
}

Program gpu_package(const SitePackages& site, const std::string& folder, const std::vector<Strings>& groups,
                    bool is_open_ended) {
    const Distribution* owner = site.inventory.packages.owner(site.tree.find(groups.front().front()));
    const std::string module = site.module_name(folder);
    Program program = site.new_program("package", Role::extension, owner ? owner->title() : module, folder);
    program.module = module;
    program.package = owner ? owner->name : "";
    for (const Strings& builds : groups) {
        const Program* base = framework_linked_by(site, *site.tree.find(builds.front()).elf());
        if (base && !program.base) extend(program, *base);
    }
    const bool is_for_gpu = program.base ? !contains(program.base->extensions.tolerant, module)
                                         : matches_any({"*cuda*", "*gpu*", "*cu1[0-9]*"}, program.title);
    if (!is_for_gpu) program.conditions.push_back({Condition::Kind::if_gpu_code_is_used});
    if (!program.base) {
        borrow_loaded(site, program);
        program.rescues.push_back({Condition::Kind::unless_package_preloads});
    }

    const bool is_imported = site.command && site.command->certain_module_in(folder);
    program.reach = is_open_ended || is_imported ? Reach::intended : Reach::possible;
    const bool trusts_modules =
        is_open_ended || !is_imported || owns_command(*site.command, folder) || opens_own_files(*site.command, folder);
    for (const Strings& builds : groups) add_guessed_load(site, builds, trusts_modules, program);
    return program;
}

}  // namespace

std::vector<Program> find_gpu_packages(const SitePackages& site, bool is_open_ended) {
    Strings paths;
    for (const ElfFile& file : undescribed_files(site)) {
        if (is_gpu_file(site, file)) paths.push_back(file.first);
    }
    std::map<std::string, std::vector<Strings>> packages;
    for (Strings& builds : group_alternatives(site, paths)) {
        const std::string folder = package_folder(site, builds.front());
        packages[folder].push_back(std::move(builds));
    }
    std::vector<Program> programs;
    std::map<std::string, int> bearers;
    for (const auto& [folder, groups] : packages) {
        ++bearers[programs.emplace_back(gpu_package(site, folder, groups, is_open_ended)).title];
    }
    // One distribution may install several packages.
    for (Program& program : programs) {
        if (bearers.at(program.title) > 1) program.title += " (" + program.module + ")";
    }
    return programs;
}

Program other_modules(const SitePackages& site) {
    std::set<std::string_view> loaded;
    for (const Program& program : site.programs) {
        for (const Load& load : program.workload.loads) loaded.insert(load.names.begin(), load.names.end());
    }
    Strings paths;
    for (const ElfFile& file : undescribed_files(site)) {
        const bool is_other = is_module_file(file.first) && !loaded.contains(file.first) && !is_gpu_file(site, file);
        if (is_other && !framework_linked_by(site, *file.second)) paths.push_back(file.first);
    }
    Program program = site.new_program("command", Role::application, "other extension modules", "");
    program.reach = Reach::none;
    program.workload.checks_symbols = false;
    for (const Strings& builds : group_alternatives(site, paths)) {
        program.open(builds, Weight::optional).may_be_preloaded = true;
    }
    return program;
}

}  // namespace imgcheck
