#include "frameworks/wheel_preloads.hpp"

#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

class WheelPreloads {
public:
    WheelPreloads(const FileTree& tree, const Inventory& inventory, const Python& python)
        : tree_(tree), inventory_(inventory), python_(python) {}

    std::string operator()(const std::vector<const LoadedObject*>& askers, const std::string& name) const {
        for (const std::string& copy : inventory_.catalog.libraries_like(name)) {
            const Distribution* supplier = owner_of(copy);
            if (!supplier || !contains(python_.search_path, supplier->root)) continue;
            for (const LoadedObject* asker : askers) {
                const Distribution* package = owner_of(asker->real_path);
                if (!package || package->manager != Manager::pip || !contains(wheels_behind(*package), supplier)) {
                    continue;
                }
                if (uses_pathfinder(*package) || opens_libraries(asker->real_path) || opens_libraries(copy)) {
                    return copy;
                }
            }
        }
        return {};
    }

private:
    const Distribution* owner_of(const std::string& path) const { return inventory_.packages.owner(tree_.find(path)); }

    static bool uses_pathfinder(const Distribution& package) {
        return std::ranges::count(package.requirements, "cuda-pathfinder", &Requirement::name) > 0;
    }

    /// The package, and all that it depends on with any of its extras.
    std::vector<const Distribution*> wheels_behind(const Distribution& package) const {
        std::vector<const Distribution*> wheels{&package};
        Strings seen;
        for (std::size_t i = 0; i < wheels.size(); ++i) {
            for (const Requirement& requirement : wheels[i]->requirements) {
                if (contains(seen, requirement.name)) continue;
                const Distribution* needed =
                    inventory_.packages.find(python_.search_path, seen.emplace_back(requirement.name));
                if (needed) wheels.push_back(needed);
            }
        }
        return wheels;
    }

    /// Whether the innermost Python package around this file calls a loader function, in code that its import reaches.
    bool opens_libraries(const std::string& path) const {
        const std::string* root =
            find_first(python_.search_path, [&](const std::string& one) { return is_within(path, one); });
        std::string folder = dir_name(path);
        while (root && folder != *root && !tree_.exists(folder + "/__init__.py")) folder = dir_name(folder);
        if (!root || folder == *root) return false;
        const std::string inner = folder.substr(root->size() + 1);
        const std::string top = join_path(*root, before(inner, "/"));
        const ImportGraph& graph = inventory_.imports.of_module(python_, replace_all(inner, "/", "."));
        return std::ranges::any_of(graph.calls, [&](const WatchedCall& call) {
            return opens_library(call) && is_within(graph.at(call.module).path, top);
        });
    }

    const FileTree& tree_;
    const Inventory& inventory_;
    const Python& python_;
};

}  // namespace

Preloader wheel_preloader(const FileTree& tree, const Inventory& inventory, const Python& python) {
    return WheelPreloads(tree, inventory, python);
}

}  // namespace imgcheck
