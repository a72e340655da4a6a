#include "python/import_cache.hpp"

namespace imgcheck {

const ImportGraph& ImportCache::of_command(const Python& python, const Strings& arguments,
                                           const Environment& environment, const std::string& directory,
                                           const Launchers& launchers) const {
    Strings settings{directory};
    for (const auto& [name, value] : environment.variables()) {
        if (steers_imports(name, launchers)) settings.push_back(name + "=" + value);
    }
    const auto [entry, is_new] = graphs_.try_emplace({python.search_path, arguments, settings});
    if (is_new) entry->second = follow_command(tree_, packages_, python, arguments, environment, directory, launchers);
    return entry->second;
}

const ImportGraph& ImportCache::of_module(const Python& python, const std::string& module) const {
    const auto [entry, is_new] = graphs_.try_emplace({python.search_path, {python.executable, module}});
    if (is_new) entry->second = follow_modules(tree_, packages_, python, {module});
    return entry->second;
}

}  // namespace imgcheck
