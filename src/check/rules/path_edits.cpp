#include "rules/path_edits.hpp"

#include "support/path.hpp"

namespace imgcheck {

Remedies ways_to_reach(const Container& container,
                       const std::vector<std::pair<std::string, std::string>>& names_and_files) {
    Strings directories;
    Changes links;
    bool has_all_names = true;
    for (auto [name, file] : names_and_files) {
        if (has(file, "/../")) file = join_path(container.tree.real_path(dir_name(file)), base_name(file));
        add_unique(directories, dir_name(file));
        has_all_names = has_all_names && container.tree.exists(join_path(dir_name(file), name));
        add_unique(links, {Change::Kind::link, name, file});
        // $ORIGIN will be the link's directory, so the other parts of the component have to come along.
        const Component* component = component_of(name);
        for (const std::string& path : component ? container.tree.glob(dir_name(file) + "/lib*.so*") : Strings()) {
            const Component* other = component_of(path);
            const ElfFacts* elf = container.tree.find(path).elf();
            const bool is_part = other && other->wheel == component->wheel && library_stem(path) != library_stem(name);
            const auto is_linked = [&](const Change& edit) { return edit.name == base_name(path); };
            if (is_part && elf && elf->soname == base_name(path) && std::ranges::none_of(links, is_linked)) {
                links.push_back({Change::Kind::link, elf->soname, path});
            }
        }
    }
    Remedies ways;
    for (const bool uses_links : {false, true}) {
        for (const Change::Kind kind : {Change::Kind::append, Change::Kind::prepend}) {
            Changes way = uses_links ? links : Changes();
            for (const std::string& directory : uses_links ? Strings{link_directory} : directories) {
                way.push_back({kind, library_path, directory});
            }
            if (uses_links || has_all_names) ways.emplace_back(std::move(way));
        }
    }
    return ways;
}

Remedies ways_to_drop(const Container& container, const LoadedObject& winner) {
    if (winner.route.via != Via::environment) return {};
    // Several entries may lead to the one directory.
    Changes removals;
    for (const std::string& entry : container.start.environment.entries(library_path)) {
        if (container.tree.real_path(join_path(container.image.working_directory, entry)) ==
            container.tree.real_path(dir_name(winner.path))) {
            add_unique(removals, {Change::Kind::remove, library_path, entry});
        }
    }
    return {removals};
}

}  // namespace imgcheck
