#include "fix/bystanders.hpp"

#include <set>

#include "cuda/driver.hpp"
#include "rules/finding.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// For each name that LD_LIBRARY_PATH supplies, the file that it supplies.
std::map<std::string, const Node*> supplied_names(const Container& container) {
    std::map<std::string, const Node*> supplied;
    for (const std::string& entry : container.start.environment.entries(library_path)) {
        const std::string directory = join_path(container.image.working_directory, entry);
        const Node* node = container.tree.find(directory).node;
        if (!node) continue;
        for (const auto& [name, child] : node->children) {
            if (const Node* file = container.tree.find(join_path(directory, name)).node) {
                supplied.try_emplace(name, file);
            }
        }
    }
    return supplied;
}

std::set<std::string> affected_names(const Container& before, const Container& after) {
    std::vector<std::pair<std::string, const Node*>> differences;
    std::ranges::set_symmetric_difference(supplied_names(before), supplied_names(after),
                                          std::back_inserter(differences));
    std::set<std::string> names;
    for (const auto& [name, file] : differences) names.insert(name);
    return names;
}

Workload alone(const Container& container, const std::string& path) {
    return {path, container.start.environment, container.image.working_directory};
}

std::string harm_to(const Container& after, const ElfFacts& user, const std::string& name, const ElfFacts& old,
                    const Lookup& fresh) {
    if (!fresh) return fmt::format("would no longer find `{}`", name);
    if (!after.is_loadable(fresh)) return fmt::format("would get the unusable {}", fresh.real_path);
    const std::string lost = first_lost_need(user, name, old, *fresh.elf());
    if (!lost.empty()) return fmt::format("would get {}, which lacks `{}`", fresh.real_path, lost);
    for (const std::string& needed : fresh.elf()->needed) {
        const bool is_new_need = !contains(old.needed, needed) && !contains(user.needed, needed);
        if (is_new_need && !find_library(after.system, alone(after, fresh.real_path), needed)) {
            return fmt::format("would get {}, which cannot find `{}`", fresh.real_path, needed);
        }
    }
    return {};
}

}  // namespace

SideEffects side_effects(const Container& before, const Container& after) {
    SideEffects effects;
    const std::set<std::string> names = affected_names(before, after);
    if (names.empty()) return effects;
    std::vector<ElfFile> users = before.inventory.catalog.elf_files;
    std::ranges::stable_partition(users, [](const auto& user) { return user.second->is_program(); });
    for (const auto& [path, elf] : users) {
        // NVIDIA's own libraries matter only through the programs that load them, and those are analysed whole.
        if (component_of(path) || elf->machine != before.machine) continue;
        for (const std::string& name : elf->needed) {
            if (!names.contains(name) || is_driver_library(name)) continue;
            const Lookup old = find_library(before.system, alone(before, path), name);
            const Lookup fresh = find_library(after.system, alone(after, path), name);
            if (!old.elf() || old.elf() == fresh.elf()) continue;
            ++effects.changes;
            const std::string harm = harm_to(after, *elf, name, *old.elf(), fresh);
            if (!harm.empty()) return {effects.changes, fmt::format("{} {}", path, harm)};
        }
    }
    return effects;
}

}  // namespace imgcheck
