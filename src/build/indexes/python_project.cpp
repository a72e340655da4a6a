#include "indexes/python_project.hpp"

#include "packages/wheel_platform.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

void add_requirements(const Json& list, Requirements& requirements) {
    for (const Json& item : list.items()) {
        if (item.is_string()) requirements.push_back(Requirement::parse(item.text()));
    }
}

}  // namespace

PythonProject::PythonProject(std::string_view toml, const std::string& file) : values_(parse_toml(toml, file)) {
    const FileTree none;
    const Json tool = values_["tool"];
    complete_project(values_.at("project"), tool, {none, "/"});
}

PythonProject::PythonProject(const ProjectFiles& files)
    : values_(parse_toml(files.text_of("pyproject.toml").value_or(""), files.directory + "/pyproject.toml")) {
    const Json tool = values_["tool"];
    layout_ = complete_project(values_.at("project"), tool, files);
}

std::string PythonProject::name() const { return project_name(values_["project"]["name"].text()); }

std::string PythonProject::version() const {
    return values_["project"].has_member("version") ? values_["project"]["version"].text() : "0";
}

bool PythonProject::is_static(const Strings& extras) const {
    const Json& project = values_["project"];
    const bool hides_extras =
        contains(project["dynamic"].texts(), "optional-dependencies") && !project.has_member("optional-dependencies");
    return project.has_member("dependencies") && (extras.empty() || !hides_extras);
}

bool PythonProject::is_pure() const {
    const std::string& backend = values_["build-system"]["build-backend"].text();
    const Json& tool = values_["tool"];
    const bool has_hook = tool["setuptools"].has_member("ext-modules") || tool["poetry"].has_member("build") ||
                          has(tool["hatch"]["build"].compact(), "\"custom\"");
    return !has_hook && !layout_.compiles &&
           matches_any({"", "setuptools.*", "hatchling.*", "flit_core.*", "poetry*", "pdm.*", "uv_build"}, backend);
}

bool PythonProject::is_package() const {
    return uv().has_member("package") ? uv()["package"].flag() : values_.has_member("build-system");
}

Requirements PythonProject::dependencies(const Strings& extras) const {
    Requirements requirements;
    add_requirements(values_["project"]["dependencies"], requirements);
    Strings chosen = extras;
    Strings done;
    // An extra may name others of the same project.
    for (std::size_t known = SIZE_MAX; known != done.size();) {
        known = done.size();
        for (const auto& [extra, list] : values_["project"]["optional-dependencies"].members()) {
            if (!matches_any(chosen, project_name(extra)) || contains(done, extra)) continue;
            done.push_back(extra);
            add_requirements(list, requirements);
        }
        std::erase_if(requirements, [&](const Requirement& one) {
            if (one.name == name()) append(chosen, one.extras);
            return one.name == name();
        });
    }
    return requirements;
}

Strings PythonProject::extras() const {
    Strings names;
    for (const auto& [extra, unused] : values_["project"]["optional-dependencies"].members()) {
        names.push_back(project_name(extra));
    }
    return names;
}

Requirements PythonProject::all_dependencies() const {
    Requirements all;
    add_requirements(values_["project"]["dependencies"], all);
    for (const auto& [extra, list] : values_["project"]["optional-dependencies"].members()) {
        Requirements own;
        add_requirements(list, own);
        for (Requirement& one : own) {
            one.marker = fmt::format("{}extra == '{}'", one.marker.empty() ? "" : "(" + one.marker + ") and ",
                                     project_name(extra));
        }
        append(all, own);
    }
    return all;
}

void PythonProject::add_group(const std::string& group, Strings& seen, Requirements& requirements) const {
    if (contains(seen, group)) return;
    seen.push_back(group);
    const Json& list = values_["dependency-groups"][group];
    add_requirements(list, requirements);
    for (const Json& item : list.items()) {
        if (item.has_member("include-group")) add_group(item["include-group"].text(), seen, requirements);
    }
}

Requirements PythonProject::group_dependencies(const Strings& groups, const Strings& excluded) const {
    const auto is_chosen = [&](const std::string& group) {
        return matches_any(groups, project_name(group)) && !contains(excluded, project_name(group));
    };
    Requirements requirements;
    Strings seen;
    for (const auto& [group, list] : values_["dependency-groups"].members()) {
        if (is_chosen(group)) add_group(group, seen, requirements);
    }
    if (is_chosen("dev")) add_requirements(uv()["dev-dependencies"], requirements);
    if (is_chosen("dev")) append(requirements, poetry_requirements(poetry()["dev-dependencies"]));
    for (const auto& [group, table] : poetry()["group"].members()) {
        if (is_chosen(group)) append(requirements, poetry_requirements(table["dependencies"]));
    }
    return requirements;
}

Strings PythonProject::default_groups() const {
    if (uv()["default-groups"].text() == "all") return {"*"};
    return uv().has_member("default-groups") ? uv()["default-groups"].texts() : Strings{"dev"};
}

std::string PythonProject::scripts() const {
    std::string text;
    for (const auto& [script, target] : values_["project"]["scripts"].members()) {
        if (has(target.text(), ":")) text += fmt::format("{} {}\n", script, replace_all(target.text(), ":", " "));
    }
    return text;
}

}  // namespace imgcheck
