#pragma once

#include "indexes/project_metadata.hpp"

namespace imgcheck {

/// A pyproject.toml, with what the other files of its project add.
class PythonProject {
public:
    /// `file` is for messages.
    PythonProject(std::string_view toml, const std::string& file);
    explicit PythonProject(const ProjectFiles& files);

    std::string name() const;
    std::string version() const;
    const std::string& requires_python() const { return values_["project"]["requires-python"].text(); }
    /// Whether it states its dependencies, so that no code has to run to learn them.
    bool is_static(const Strings& extras = {}) const;
    /// Whether its build backend is known to do no more than copy Python sources.
    bool is_pure() const;
    /// Whether uv installs the project itself, and not just what it needs.
    bool is_package() const;

    /// With these extras, where `*` stands for all.
    Requirements dependencies(const Strings& extras) const;
    /// Those of every extra too, each with a marker that names it.
    Requirements all_dependencies() const;
    Strings extras() const;
    /// Of the dependency groups that match these patterns.
    Requirements group_dependencies(const Strings& groups, const Strings& excluded = {}) const;
    Strings default_groups() const;
    /// As lines of `name module function`.
    std::string scripts() const;
    /// Its [tool.uv] table.
    const Json& uv() const { return values_["tool"]["uv"]; }
    const Json& poetry() const { return values_["tool"]["poetry"]; }
    /// The folder that holds its packages, where it names one.
    const std::string& package_root() const { return layout_.root; }

private:
    void add_group(const std::string& group, Strings& seen, Requirements& requirements) const;

    Json values_;
    SetupLayout layout_;
};

}  // namespace imgcheck
