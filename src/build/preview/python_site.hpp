#pragma once

#include "indexes/python_project.hpp"
#include "indexes/wheel_resolver.hpp"
#include "preview/programs.hpp"
#include "python/python.hpp"

namespace imgcheck {

/// Where an installer puts packages for one interpreter.
class PythonSite {
public:
    /// Gives up if the tree has no Python there.
    PythonSite(BuildStep& step, const StepCall& call, const std::string& executable);

    /// As --user, --prefix and --target do.
    void use_prefix(const std::string& prefix, bool is_users = false);
    void use_target(const std::string& directory);
    bool is_writable() const;
    bool is_virtual() const;

    const Python& python() const { return python_; }
    const std::string& folder() const { return site_; }
    WheelPlatform platform() const;
    /// Those that the interpreter sees.
    std::map<std::string, InstalledWheel> installed() const;

    /// Fails as pip and uv do where the system's package manager owns the place.
    void refuse_if_managed() const;

    /// Each replaces any other version. What a compiler or a project's own code would decide becomes an unknown.
    void install(const PackageFiles& files, bool takes_dependencies);
    /// The code of a project, without its dependencies.
    void install_project(const std::string& directory, bool is_editable, bool takes_dependencies);
    void uninstall(const std::string& name);
    /// What `python -m venv` and `ensurepip` add. The files of these wheels lie in the image unread.
    void seed(bool with_setuptools = true);

private:
    void unpack(const PackageFile& wheel);
    void note_build(const PackageFile& wheel, bool may_need_more, const std::string& source_folder = {});
    /// `entries` have their final paths, and `scripts` is a kept entry_points.txt.
    void add_distribution(const std::string& record, std::vector<LayerEntry> entries, std::string_view scripts);
    LayerEntry text_entry(const std::string& path, const std::string& text, std::uint32_t mode = 0644) const;
    std::vector<LayerEntry> metadata_entries(const std::string& name, const std::string& version) const;
    Strings records() const;
    bool is_debians() const;

    BuildStep& step_;
    const StepCall& call_;
    Python python_;
    std::string prefix_;
    std::string site_;
    std::string bin_;
    /// Packages elsewhere on sys.path do not count.
    bool stands_alone_ = false;
};

/// The commands that a kept entry_points.txt describes.
std::vector<LayerEntry> script_entries(const BuildStep& step, const StepCall& call, const std::string& bin,
                                       const std::string& interpreter, std::string_view scripts);
/// What `pip freeze` prints, if every release is known.
std::optional<std::string> frozen_requirements(BuildStep& step, const StepCall& call, const std::string& python);
/// Of the image so far. Unknown on musl.
Version glibc_of(const BuildStep& step);
/// The nearest folder from this one up that has a pyproject.toml, or else this one.
std::string project_folder(const FileTree& tree, const std::string& start);
/// The call as one of the tool, if it is that by its name or through `python -m`. Fails if the tool is not there.
std::optional<StepCall> call_of_tool(const BuildStep& step, const StepCall& call, const std::string& tool);

/// Makes a virtual environment with no packages, and returns its interpreter.
std::string make_venv(BuildStep& step, const StepCall& call, const std::string& executable,
                      const std::string& directory, const std::string& more_settings);

}  // namespace imgcheck
