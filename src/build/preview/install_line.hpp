#pragma once

#include "indexes/lock_files.hpp"
#include "preview/python_site.hpp"

namespace imgcheck {

/// The options of pip and uv that take a value.
extern const std::string_view installer_values;

/// pip takes any start of a long option that only one option has.
Strings with_whole_options(Strings arguments);

/// What pip or `uv pip` is asked for: by its settings, its variables, its command line and the files that those name.
class InstallLine {
public:
    /// `project` is the directory whose settings uv reads.
    InstallLine(BuildStep& step, const StepCall& call, PythonSite& site, const std::string& project = {});

    void add_options(const CommandWords& line, const std::string& directory);
    /// A requirement, or a path seen from `directory`.
    void add_requirement(const std::string& text, const std::string& directory, bool is_editable = false,
                         const Strings& hashes = {});
    /// With what the project's [tool.uv] says of each, if the installer is uv.
    void add_dependencies(const PythonProject& project, const std::string& directory, Requirements dependencies,
                          const Strings& extras);
    void add_file(const std::string& path, bool is_constraints = false);
    /// The text of a requirements file in `directory`.
    void add_lines(std::string_view text, const std::string& directory, bool is_constraints);
    /// Takes the credentials for an index from the variables PREFIX_USERNAME and PREFIX_PASSWORD.
    void add_login(const std::string& url, const std::string& prefix);
    void add_locked(Locked locked, const std::string& directory);

    /// The files to install, with their facts.
    PackageFiles resolve();
    /// With `is_exact`, whatever else is installed goes.
    void install(bool is_exact = false);

private:
    void read_pip_settings();
    void read_uv_settings(const std::string& project);
    void add_option(const std::string& name, const std::string& value, const std::string& directory);
    void add_index(const std::string& text, bool is_default);
    void add_links(const std::string& place, const std::string& directory);
    void add(Requirement wanted, const std::string& directory, bool is_editable);
    void add_project(const Requirement& wanted, const std::string& path, bool is_editable);
    void read_source(Requirement& wanted);
    void note_file(const std::string& path, std::string_view text);
    void record(const PackageFiles& files);

    BuildStep& step_;
    const StepCall& call_;
    PythonSite& site_;
    bool is_uv_;
    WheelRequest request_;
    std::string default_index_;
    Strings extra_indexes_;
    Strings extras_;
    bool may_break_system_ = false;
    bool uses_index_ = true;
    bool ignores_installed_ = false;
    bool has_lock_ = false;
    PackageFiles locked_;
    std::vector<LockedProject> projects_;
    Strings read_files_;
    InstallCall record_;
};

}  // namespace imgcheck
