#include "indexes/project_wheel.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

class ProjectWheel {
public:
    ProjectWheel(const ProjectFiles& files, const KeepRules& keep)
        : files_(files), keep_(keep), project_(files), module_(replace_all(project_.name(), "-", "_")) {
        if (module_.empty()) module_ = replace_all(project_name(base_name(files.directory)), "-", "_");
        if (module_.empty() || !consists_of(module_, "")) module_ = "project";
    }

    LayerFacts build(bool is_editable) {
        const std::string version = consists_of(project_.version(), ".+!") ? project_.version() : "0";
        const std::string record = fmt::format("/{}-{}.dist-info/", module_, version);
        std::string metadata = fmt::format("Name: {}\nVersion: {}\n", module_, version);
        if (!add_requirements(metadata)) add_text(record + wheel_marks::needs_more, "");
        add_text(record + "METADATA", metadata);
        add_text(record + "RECORD", "");
        add_text(record + "direct_url.json", "");
        wheel_.entries.push_back({.path = record + "entry_points.txt",
                                  .access = {0644},
                                  .body = std::make_shared<FileBody>(FileBody{.text = project_.scripts()})});
        if (!project_.is_pure()) add_text(record + wheel_marks::compiled, "");
        if (is_editable && project_.is_pure()) {
            add_text("/" + module_ + ".pth", root() + "\n");
        } else {
            add_packages();
        }
        return std::move(wheel_);
    }

private:
    void add_text(const std::string& path, const std::string& text) {
        wheel_.entries.push_back(
            {path, EntryKind::file, {0644}, text.size(), {}, keep_.body_of(path, text, text.size())});
    }

    /// Returns whether those are all.
    bool add_requirements(std::string& metadata) const {
        bool is_whole = project_.is_static();
        try {
            for (const Requirement& one : project_.all_dependencies()) {
                // No URL is kept, and a stranger may own the bare name.
                is_whole = is_whole && (one.location.empty() || has(one.marker, "extra"));
                if (!one.location.empty()) continue;
                metadata +=
                    fmt::format("Requires-Dist: {}{}{}\n", one.text(), one.marker.empty() ? "" : " ; ", one.marker);
            }
        } catch (const Error&) {
            return false;  // setuptools once took more than PEP 508 allows
        }
        return is_whole;
    }

    std::string root() const {
        const std::string& directory = files_.directory;
        if (!project_.package_root().empty()) return fold_path(join_path(directory, project_.package_root()));
        for (const char* folder : {"/src", "/python", "/lib"}) {
            const std::string path = fold_path(directory + folder);
            if (files_.tree.exists(join_path(directory, module_ + "/__init__.py")) ||
                files_.tree.exists(path + "/__init__.py")) {
                continue;
            }
            if (!files_.tree.glob(path + "/*/__init__.py").empty() ||
                files_.tree.exists(path + "/" + module_ + ".py") || files_.tree.is_directory(path + "/" + module_)) {
                return path;
            }
        }
        return directory;
    }

    /// The names that an earlier build found, or nothing.
    Strings listed_packages() const {
        const Strings lists = files_.tree.glob(root() + "/*.egg-info/top_level.txt");
        Strings names = words(lists.empty() ? "" : files_.read(lists.front()).value_or(""));
        std::erase_if(names, [](const std::string& name) { return !is_variable_name(name); });
        return names;
    }

    /// Backends differ in which packages they take, so all that may be meant are taken.
    void add_packages() {
        const FileTree& tree = files_.tree;
        Strings names = listed_packages();
        const bool is_listed = !names.empty();
        for (const std::string& path : tree.glob(root() + "/[a-zA-Z_]*")) {
            const std::string name(before(base_name(path), ".py"));
            const bool has_code =
                path.ends_with(".py") || !tree.glob(path + "/*.py").empty() || !tree.glob(path + "/*/*.py").empty();
            if (!has_code || !tree.exists(path) || !is_variable_name(name) || name == "setup" ||
                (is_listed && !contains(names, name))) {
                continue;
            }
            if (project_.is_pure()) copy(*tree.find(path).node, "/" + base_name(path));
            const bool is_package =
                tree.exists(path + "/__init__.py") && !matches_any({"test*", "example*", "doc*"}, name);
            if (is_package) add_unique(names, name);
        }
        if (names.empty()) names = {module_};
        for (const std::string& name : project_.is_pure() ? Strings() : names) {
            add_text("/" + name + "/__init__.py", stand_in_package);
        }
    }

    void copy(const Node& node, const std::string& path) {
        if (!node.is_directory()) {
            wheel_.entries.push_back({path, node.kind, node.access, node.size, node.link_target, node.body});
        }
        for (const auto& [name, child] : node.children) copy(*child, join_path(path, name));
    }

    const ProjectFiles& files_;
    const KeepRules& keep_;
    PythonProject project_;
    std::string module_;
    LayerFacts wheel_;
};

}  // namespace

LayerFacts wheel_of_project(const ProjectFiles& files, const KeepRules& keep, bool is_editable) {
    return ProjectWheel(files, keep).build(is_editable);
}

LayerFacts wheel_of_sources(const SourceFiles& sources, const std::string& folder, const KeepRules& keep) {
    const FileTree tree = FileTree::without_layers(sources.facts);
    const auto read = [&](const std::string& path) {
        const auto found = sources.texts.find(tree.real_path(path));
        return found == sources.texts.end() ? std::nullopt : std::optional(found->second);
    };
    const ProjectFiles files{tree, fold_path("/" + folder), read};
    if (!tree.exists(files.directory + "/pyproject.toml") && !tree.exists(files.directory + "/setup.py")) {
        fail("it has neither a pyproject.toml nor a setup.py");
    }
    return wheel_of_project(files, keep);
}

LayerFacts read_source_package(ArchiveStream& archive, const KeepRules& keep, PackageHints& hints) {
    const SourceFiles sources = read_sources(archive, keep, hints);
    const std::vector<LayerEntry>& entries = sources.facts.entries;
    const std::string top(entries.empty() ? "" : before(std::string_view(entries.front().path).substr(1), "/"));
    const bool has_one_top =
        std::ranges::all_of(entries, [&](const LayerEntry& one) { return one.path.starts_with("/" + top + "/"); });
    return wheel_of_sources(sources, has_one_top ? top : "", keep);
}

}  // namespace imgcheck
