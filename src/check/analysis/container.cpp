#include "analysis/container.hpp"

#include <elf.h>

#include <set>

#include "cuda/driver.hpp"
#include "cuda/followers.hpp"
#include "cuda/hints.hpp"
#include "cuda/jetson.hpp"
#include "frameworks/wheel_preloads.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Whether nothing but its own strings tells what this file of the program opens.
bool goes_by_hints(const Program& program, const LoadedObject& object) {
    if (object.elf->looked_up_libraries.empty() || !program.uses_gpu() || is_cuda_library(object.real_path)) {
        return false;
    }
    if (program.description && !program.is_newer_than_description()) return false;
    return !program.python || program.description || is_within(object.real_path, program.directory) ||
           has(object.real_path, ".libs/");
}

}  // namespace

Container::Container(ImageVariant variant, Start how, Host where)
    : ImageVariant(std::move(variant)),
      start(std::move(how)),
      host(std::move(where)),
      python_commands(find_python_commands(tree, inventory, start, settings.descriptions->launchers())),
      machine(machine_of_architecture(image.architecture)) {
    for (Program& program :
         find_programs({image, tree, inventory, start, python_commands, *settings.descriptions}, settings.workloads)) {
        runs.push_back({std::move(program)});
    }
    resolve_programs();
}

Container::Container(const Container& other, Host where)
    : ImageVariant(other),
      start(other.start),
      host(std::move(where)),
      python_commands(other.python_commands),
      machine(other.machine) {
    for (const Run& one : other.runs) runs.push_back({one.program});
    resolve_programs();
}

void Container::resolve_programs() {
    // An image without CUDA is not started by NVIDIA's runtime, so it keeps the cache that it came with.
    system = has_cuda() ? start_container(tree, inventory.catalog, environment, host, machine, image.is_running())
                        : System::as_shipped(tree);
    if (start.ldconfig_directories) system.run_ldconfig(machine, *start.ldconfig_directories);
    for (Run& one : runs) one = run(std::move(one.program));
}

Run Container::run(Program program) const {
    if (program.cpu_build || !program.skipped.empty()) return {std::move(program)};
    const Follower of_cuda = cuda_follower(system.tree, inventory, program.workload.environment);
    const auto with_hints = [&](const LoadedObject& object, const Load& cause) {
        std::vector<Load> loads = of_cuda(object, cause);
        if (cause.weight != Weight::optional && goes_by_hints(program, object)) {
            append(loads, hinted_loads(system.tree, inventory, object, program.cuda));
        }
        std::erase_if(loads, [&](const Load& load) {
            return !load.only_if.empty() && program.description &&
                   contains(program.description->does_without, library_stem(load.names.front()));
        });
        return loads;
    };
    const Follower follower = program.reach == Reach::none ? Follower() : with_hints;
    const Preloader preloader = program.python ? wheel_preloader(system.tree, inventory, *program.python) : Preloader();
    Resolution resolution = resolve(system, program.workload, binder, follower, preloader);
    return {std::move(program), std::move(resolution)};
}

bool Container::has_cuda() const {
    return !inventory.installations().empty() || !inventory.catalog.libraries_like("libcuda.so*").empty() ||
           (machine == EM_AARCH64 && !jetson_libraries_needed(inventory.catalog).empty()) ||
           std::ranges::any_of(runs, [](const Run& one) { return one.program.uses_gpu(); });
}

bool Container::loads_alike_on(const Host& other) const {
    if (other.has_no_gpu != host.has_no_gpu) return false;
    if (other.runtime == host.runtime || host.has_no_gpu || !has_cuda()) return true;
    if (other.rebuilds_cache() != host.rebuilds_cache()) return false;
    const System there = start_container(tree, inventory.catalog, environment, other, machine, image.is_running());
    std::set<std::string_view> names{cuda_driver, "libnvidia-ml.so.1"};
    for (const Run& one : runs) {
        for (const Problem& problem : one.resolution.problems) names.insert(problem.name);
        for (const LoadedObject& object : one.resolution.objects) {
            if (object.route.via == Via::cache || object.elf->is_from_host()) names.insert(object.name);
        }
    }
    return std::ranges::all_of(names, [&](std::string_view name) {
        return system.tree.real_path(system.cache.find(name, machine)) ==
               there.tree.real_path(there.cache.find(name, machine));
    });
}

bool Container::requires_feature(std::string_view feature) const {
    return contains(settings.required_features, feature);
}

bool Container::is_loadable(const Lookup& file) const {
    const ElfFacts* elf = file.elf();
    return elf && elf->machine == machine && elf->type == ET_DYN && !elf->is_pie && elf->defect.empty() &&
           elf->header_defect.empty();
}

std::string Container::origin_of(const std::string& path) const {
    const std::string layer = image.describe_layer(tree.layer_of(path));
    return layer.empty() ? "" : " (" + layer + ")";
}

}  // namespace imgcheck
