#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

/// For a library that has no path to NVIDIA's wheels, but finds what another framework has loaded.
void borrow(const SitePackages& site, const Program& lender, Program& program) {
    const ImportedModule* first = site.command ? site.command->certain_module_in(lender.directory) : nullptr;
    const ImportedModule* own = first ? site.command->certain_module_in(program.directory) : nullptr;
    if (first && (!own || first < own)) return extend(program, lender);
    if (!site.knows_application() || site.command->module_named(lender.module)) {
        program.rescues.push_back({Condition::Kind::unless_imported_first, lender.module});
    }
}

}  // namespace

std::string SitePackages::version_of(std::string_view pattern) const {
    const Distribution* found = package(pattern);
    return found ? found->version : "";
}

std::string SitePackages::module_file(const std::string& directory, std::string_view name) const {
    const Strings found = python.modules(tree, join_path(directory, name));
    return found.empty() ? "" : found.front();
}

std::string SitePackages::wheel_library(std::string_view pattern, int cuda_major) const {
    const Component* component = component_of(pattern);
    if (!component) return {};
    for (const std::string& directory :
         {fmt::format("nvidia/{}", component->wheel), fmt::format("nvidia/cu{}", cuda_major),
          fmt::format("nvidia/{}/nvvm", component->wheel), std::string(component->wheel)}) {
        if (std::string path = find(fmt::format("{}/lib*/{}", directory, pattern)); !path.empty()) return path;
    }
    return {};
}

Strings SitePackages::pathfinder_names(const std::string& soname, int cuda_major) const {
    Strings names;
    const auto add_existing = [&](const std::string& path) {
        if (path.starts_with('/') && tree.is_file(path)) names.push_back(path);
    };
    add_existing(wheel_library(soname, cuda_major));
    if (soname.starts_with("libnvvm")) add_existing(wheel_library("libnvvm.so", cuda_major));
    for (const char* folder : {"lib", "nvvm/lib64"}) {
        if (environment.is_set("CONDA_PREFIX")) {
            add_existing(fmt::format("{}/{}/{}", environment.get("CONDA_PREFIX"), folder, soname));
        }
    }
    names.push_back(soname);
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
        for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64", "nvvm/lib64"}) {
            if (!environment.get(variable).empty()) {
                add_existing(fmt::format("{}/{}/{}", environment.get(variable), folder, soname));
            }
        }
    }
    return names;
}

Strings SitePackages::cuda_homes() const {
    Strings homes{environment.get("CUDA_HOME"), environment.get("CUDA_PATH"), "/usr/local/cuda"};
    std::erase(homes, "");
    return homes;
}

bool SitePackages::has_in_any(const Strings& roots, std::string_view path) const {
    return std::ranges::any_of(
        roots, [&](const std::string& root) { return !root.empty() && tree.exists(join_path(root, path)); });
}

bool SitePackages::is_arm() const {
    const ElfFacts* elf = tree.find(python.executable).elf();
    return elf && elf->machine == machine_of_architecture("arm64");
}

const Program* SitePackages::gpu_program(std::string_view framework) const {
    return find_first(programs, [&](const Program& one) { return one.framework == framework && one.uses_gpu(); });
}

std::string SitePackages::root_of(const std::string& path) const {
    std::string root;
    for (const std::string& entry : python.search_path) {
        if (entry.size() > root.size() && is_within(path, entry)) root = entry;
    }
    return root;
}

std::string SitePackages::top_folder(const std::string& path) const {
    return path.substr(0, path.find('/', root_of(path).size() + 1));
}

std::string SitePackages::module_name(const std::string& path) const {
    return replace_all(before(trim(std::string_view(path).substr(root_of(path).size()), "/"), "."), "/", ".");
}

const Program* SitePackages::claimant(const std::string& path) const {
    const std::string_view inner = trim(std::string_view(path).substr(root_of(path).size()), "/");
    const Distribution* owner = has(path, ".so") ? inventory.packages.owner(tree.find(path)) : nullptr;
    return find_first(programs, [&](const Program& program) {
        if (!program.description) return false;
        const bool is_own = is_within(path, program.directory) || (owner && owner->name == program.package);
        return (is_own && program.description->covers_own_files()) || matches_any(program.description->claims, inner);
    });
}

Program SitePackages::new_program(std::string framework, Role role, std::string_view title,
                                  const std::string& directory) const {
    Program program{.title = std::string(trim(title)),
                    .framework = std::move(framework),
                    .role = role,
                    .directory = directory,
                    .python = python};
    program.workload = {
        .executable = python.executable, .environment = environment, .assumed_symbols = python_symbols()};
    if (command && command->preloads_by_hand()) {
        program.rescues.push_back({Condition::Kind::unless_application_preloads});
    }
    return program;
}

Program SitePackages::new_program(const Description& description, std::string_view release,
                                  const std::string& directory) const {
    Program program =
        new_program(description.name, description.role, fmt::format("{} {}", description.title, release), directory);
    program.description = &description;
    program.module = description.module;
    program.release = Version::parse(release);
    if (const Distribution* own = distribution(description)) program.package = own->name;
    if (!description.only_if.empty()) {
        program.conditions.push_back({Condition::Kind::if_described, description.only_if});
    }
    if (const Program* lender = gpu_program(description.borrows_from)) borrow(*this, *lender, program);
    return program;
}

const Distribution* SitePackages::distribution(const Description& description) const {
    for (const std::string& name : description.distributions) {
        if (const Distribution* found = package(name)) return found;
    }
    return nullptr;
}

bool is_module_file(std::string_view path) {
    return path.ends_with(".abi3.so") || (path.ends_with(".so") && has(base_name(path), ".cpython-"));
}

void extend(Program& program, const Program& base) {
    program.cuda = base.cuda;
    program.workload.loads = base.workload.loads;
    // What the base opens only on demand is not there yet when an extension is imported.
    std::erase_if(program.workload.loads, [](const Load& load) { return load.weight == Weight::feature; });
    program.base = base.description;
}

Version cuda_needed_by(const ElfFacts* elf) {
    for (const std::string& name : elf ? elf->mentioned_libraries() : Strings()) {
        if (const std::vector<int> majors = cuda_majors_of(name); majors.size() == 1) return Version{majors.front()};
    }
    return {};
}

}  // namespace imgcheck
