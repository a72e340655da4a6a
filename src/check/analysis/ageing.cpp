#include "analysis/ageing.hpp"

#include <set>

#include "cuda/hints.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// By title, since a wheel brings all the libraries of one.
using Titles = std::set<std::string_view>;

void add_title(Titles& titles, std::string_view library) {
    if (const Component* component = component_of(library)) titles.insert(component->title);
}

Titles accounted_for(const Run& run) {
    Titles titles;
    for (const Load& load : run.program.workload.loads) {
        for (const std::string& name : load.names) add_title(titles, name);
    }
    for (const LoadedObject& object : run.resolution.objects) {
        for (const std::string& name : object.elf->needed) add_title(titles, name);
    }
    for (const std::string& stem : run.program.description->does_without) add_title(titles, "lib" + stem + ".so");
    return titles;
}

/// Its own files, and those of the plugins that it loads.
Titles pointed_to(const Container& container, const Run& run) {
    const Inventory& inventory = container.inventory;
    Titles titles;
    std::set<const Distribution*> packages;
    const auto add_file = [&](const std::string& path, const ElfFacts& elf) {
        if (is_cuda_library(path) || elf.is_program()) return;
        for (const std::string& name : elf.needed) {
            if (!inventory.catalog.libraries.contains(name)) add_title(titles, name);
        }
        for (const std::string& stem : elf.looked_up_libraries) add_title(titles, "lib" + stem + ".so");
        packages.insert(inventory.packages.owner(container.tree.find(path)));
    };
    for (const auto& [path, elf] : inventory.catalog.elf_files_in(run.program.directory)) add_file(path, *elf);
    for (const LoadedObject& object : run.resolution.objects) {
        if (!run.program.base && !path_in_site(object.real_path).empty()) add_file(object.real_path, *object.elf);
    }
    packages.erase(nullptr);
    for (const Distribution* package : packages) {
        for (const Component* component : components_required_by(*package)) titles.insert(component->title);
    }
    return titles;
}

}  // namespace

std::string surprise_in(const Container& container, const Run& run) {
    const Titles known = accounted_for(run);
    Strings unknown;
    for (const std::string_view title : pointed_to(container, run)) {
        if (!known.contains(title)) unknown.emplace_back(title);
    }
    if (!unknown.empty()) return fmt::format("may open {} in a way that its description lacks", listing(unknown));
    const auto is_cuda = [](const LoadedObject& object) { return is_cuda_library(object.name); };
    return std::ranges::any_of(run.resolution.objects, is_cuda) ? "" : "loads no library of CUDA";
}

}  // namespace imgcheck
