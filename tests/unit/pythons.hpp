#pragma once

#include "frameworks/descriptions.hpp"
#include "packages/catalog.hpp"
#include "python/import_graph.hpp"
#include "unit/trees.hpp"

namespace imgcheck::fixtures {

using Files = std::map<std::string, std::string>;

/// An image with Python in /usr. Relative paths are in /app, and `site/` stands for site-packages.
struct PythonImage {
    explicit PythonImage(const Files& files, const std::string& version = "3.11") {
        const std::string library = "/usr/lib/python" + version;
        LayerEntry interpreter = file("/usr/bin/python" + version);
        interpreter.body = std::make_shared<FileBody>(FileBody{.elf = ElfFacts()});
        std::vector<LayerEntry> entries{interpreter, directory(library + "/site-packages"), file("/app/README")};
        for (const char* name :
             {"os", "ctypes", "importlib", "typing", "contextlib", "warnings", "asyncio", "platform", "pathlib"}) {
            entries.push_back(file(fmt::format("{}/{}.py", library, name)));
        }
        for (const auto& [path, content] : files) {
            const std::string place = path.starts_with("site/") ? library + "/site-packages" + path.substr(4) : path;
            entries.push_back(file(place.starts_with('/') ? place : "/app/" + place, content));
        }
        tree = tree_of({entries});
        packages.emplace(tree, Catalog(tree).package_records);
        python = describe_python(tree, interpreter.path, {}).value_or(Python());
    }

    ImportGraph follow(Strings arguments, const Environment& environment = {}) const {
        arguments.insert(arguments.begin(), "python");
        return follow_command(tree, *packages, python, arguments, environment, "/app",
                              Descriptions::built_in().launchers());
    }

    FileTree tree;
    std::optional<Distributions> packages;
    Python python;
};

inline const ImportedModule* module_in(const ImportGraph& graph, std::string_view name) {
    const auto found = std::ranges::find(graph.modules, name, &ImportedModule::name);
    return found == graph.modules.end() ? nullptr : &*found;
}

/// "certain", "possible" or "never".
inline std::string fate_of(const ImportGraph& graph, std::string_view name) {
    const ImportedModule* module = module_in(graph, name);
    if (!module) return "never";
    return module->is_certain ? "certain" : "possible";
}

}  // namespace imgcheck::fixtures
