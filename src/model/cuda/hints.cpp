#include "cuda/hints.hpp"

#include "cuda/driver.hpp"
#include "cuda/followers.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The best guess at the name that it is opened by.
std::string hinted_name(const ElfFacts& elf, const Distribution* owner, const std::string& stem, const Version& cuda) {
    for (const std::string& name : elf.named_libraries) {
        if (library_stem(name) == stem) return name;
    }
    const std::string unversioned = fmt::format("lib{}.so", stem);
    const Component& component = *component_of(unversioned);
    const Version wanted = owner ? owner->lowest_accepted(fmt::format("nvidia-{}*", component.wheel)) : Version();
    if (wanted) return fmt::format("{}.{}", unversioned, wanted.major());
    return cuda && component.is_in_toolkit() ? soname_in(stem, cuda) : unversioned;
}

}  // namespace

std::vector<Load> hinted_loads(const FileTree& tree, const Inventory& inventory, const LoadedObject& file,
                               const Version& cuda) {
    std::vector<Load> loads;
    for (const std::string& stem : file.elf->looked_up_libraries) {
        if (const DriverLibrary* driver = driver_library(fmt::format("lib{}.so", stem))) {
            loads.push_back({{std::string(driver->soname)}, file.real_path, Weight::optional, feature::video});
            continue;
        }
        // It may open any copy by its path, so only a library that is nowhere is known to be out of its reach.
        if (!inventory.catalog.libraries_like(fmt::format("lib{}[.-]*", stem)).empty()) continue;
        const Distribution* owner = inventory.packages.owner(tree.find(file.real_path));
        Load& load = loads.emplace_back(Load{{hinted_name(*file.elf, owner, stem, cuda)}, file.real_path});
        if (stem == "nccl") {
            load.weight = Weight::optional;
            load.feature = feature::multi_gpu;
        } else {
            load.only_if = fmt::format("it calls the functions of {} that {} names",
                                       component_of(load.names.front())->title, base_name(file.real_path));
        }
    }
    return loads;
}

std::vector<const Component*> components_required_by(const Distribution& package) {
    std::vector<const Component*> required;
    for (const Requirement& requirement : package.requirements) {
        // NVIDIA's metapackage has an extra for each library.
        const bool is_toolkit = requirement.name == "cuda-toolkit";
        if (!is_toolkit && !requirement.name.starts_with("nvidia-")) continue;
        for (const std::string& name : is_toolkit ? requirement.extras : Strings{requirement.name.substr(7)}) {
            if (const Component* component = component_of_wheel(name)) add_unique(required, component);
        }
    }
    return required;
}

}  // namespace imgcheck
