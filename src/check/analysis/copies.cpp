#include "analysis/copies.hpp"

#include <set>

#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

Strings namesakes(const Container& container, const std::string& name) {
    Strings paths = container.inventory.catalog.libraries_like(std::string(before(name, ".so")) + ".so*");
    std::erase_if(paths, [&](const std::string& path) {
        const Lookup file = container.tree.find(path);
        return !container.is_loadable(file) || has(file.real_path, "/stubs/");
    });
    return paths;
}

}  // namespace

bool is_foreign_copy(const Program& program, const std::string& path) {
    const std::string_view inner = path_in_site(path);
    if (inner.empty()) return has(path, "/artifacts/") || has(path, "/ollama/");
    const auto holds = [&](const std::string& directory) { return is_within(path, directory); };
    if (program.python && std::ranges::none_of(program.python->search_path, holds)) return true;
    return !matches_any({"nvidia/*", "tensorrt*_libs/*"}, inner) && !holds(program.directory);
}

Strings fitting_copies(const Container& container, const Program& program, const std::string& name) {
    const std::vector<int> majors = cuda_majors_of(name);
    const bool name_fixes_major = !majors.empty() && (majors.size() == 1 || !contains(majors, program.cuda.major()));
    Strings paths = namesakes(container, name);
    std::erase_if(paths, [&](const std::string& path) {
        const Lookup file = container.tree.find(path);
        const std::string& soname = file.elf()->soname;
        const bool has_name =
            soname == name || name.ends_with(".so") || (base_name(path) == name && !crosses_majors(name, soname));
        const int major = name_fixes_major || !program.cuda ? 0 : container.inventory.cuda_major_of(file);
        return !has_name || (major != 0 && major != program.cuda.major());
    });
    const auto rank = [&](const std::string& path) {
        const bool is_beside = program.python && is_within(path, program.python->prefix);
        return std::tuple(is_foreign_copy(program, path), is_tool_path(path), !is_beside, base_name(path) != name,
                          path.size());
    };
    std::ranges::stable_sort(paths, {}, rank);
    std::set<const ElfFacts*> seen;
    std::erase_if(paths, [&](const std::string& path) { return !seen.insert(container.tree.find(path).elf()).second; });
    return paths;
}

Strings other_majors(const Container& container, const std::string& name) {
    std::map<std::string, std::string> by_soname;
    for (const std::string& path : component_of(name) ? namesakes(container, name) : Strings()) {
        const std::string& soname = container.tree.find(path).elf()->soname;
        if (soname != name && !is_tool_path(path) && base_name(path) == soname) by_soname.try_emplace(soname, path);
    }
    Strings paths;
    for (const auto& [soname, path] : by_soname) paths.push_back(path);
    return paths;
}

}  // namespace imgcheck
