#pragma once

// Models of the programs that RUN steps use. A model throws `Unknowable` for what it cannot follow, and any other
// `Error` where the real program would fail.

#include "indexes/package_store.hpp"
#include "indexes/project_metadata.hpp"
#include "preview/command_words.hpp"
#include "preview/install_call.hpp"
#include "preview/stage_files.hpp"
#include "scan/scan.hpp"

namespace imgcheck {

/// What a model has to say besides its changes of files.
struct CallResult {
    /// What it prints, if that is known.
    std::optional<std::string> output;
    int status = 0;
    /// The commands that it goes on to run, as `conda run` does, and the environment that is active for those.
    std::vector<Strings> commands;
    std::string prefix;
    /// Where an installer was about to put packages. If it gives up, nothing else is in doubt.
    Strings places;
};

/// One instruction while it is followed.
struct BuildStep {
    StageFiles& files;
    PackageStore& store;
    /// As OCI names it.
    std::string architecture;
    /// What stands for PyPI, and the indexes besides it, where a step names none.
    Strings indexes;
    /// Those of the stage so far, and then its own.
    Unknowns& unknowns;
    /// Those of all stages.
    InstallCalls& installs;
    int line = 0;
    int layer = 0;
    /// What it has downloaded or copied.
    std::uint64_t size = 0;
    /// Of the call that is being followed.
    CallResult result;
    /// Where it mounts caches.
    Strings caches;

    /// Something that it does and that the preview cannot follow. An empty `what` is not listed.
    Unknown& note(std::string what, Unknown::Effect effect = Unknown::Effect::changes, Strings paths = {"/"});
    /// Something that may give these files another mode or owner.
    void note_modes(std::string what, Strings paths);
    /// What some unknowns, which may be another stage's, leave in doubt at `source` is in doubt at `destination`.
    /// Returns whether any may have made a file there.
    bool carry(Unknowns others, const std::string& source, const std::string& destination);
    /// Whether something unknown may have put files in place.
    bool may_have_more() const;
    /// Whether something unknown may have made or changed this one.
    bool may_supply(const std::string& path) const;
    /// It is absent, and lies neither where an unknown writes nor where packages' scripts do.
    bool is_surely_absent(const std::string& path) const;
    /// The text of a file. Fails or gives up if it is absent or not known.
    std::string read(const std::string& path) const;
    /// The wheel, source archive or .deb that lies at a path. Fails or gives up as `read` does.
    PackageFile package_at(const std::string& path) const;
    /// The files of the Python project in a directory.
    ProjectFiles project_at(const std::string& directory) const;
    /// As `uname -m` prints it.
    std::string machine() const;
};

/// A call whose words are all known.
struct StepCall {
    /// Without a directory.
    std::string name;
    /// The program's path, or empty if the tree has none there and no unknown may have put one.
    std::string program;
    Strings arguments;
    Environment environment;
    std::string directory;
    Identity user;
    /// Nothing if it is not known.
    std::optional<std::string> input;
    /// Its path, if the step names it by one.
    std::string named_path;

    std::string path(const std::string& word) const;
    /// For a word that may have marks: its path, or else the nearest folder that surely holds it.
    std::string place(const std::string& word) const;
    std::string home() const { return environment.get("HOME"); }
    Access access(std::uint32_t mode) const { return {mode, user.user, user.groups.front()}; }
};

/// Each gives nothing for a program that is not its own.
std::optional<CallOutcome> answer_question(BuildStep& step, const StepCall& call);
bool run_text_program(BuildStep& step, const StepCall& call);
bool run_file_program(BuildStep& step, const StepCall& call);
bool run_make(BuildStep& step, const StepCall& call);
bool run_wheel_builder(BuildStep& step, const StepCall& call);
bool run_source_editor(BuildStep& step, const StepCall& call);
bool run_system_program(BuildStep& step, const StepCall& call);
bool run_package_manager(BuildStep& step, const StepCall& call);
bool run_python_program(BuildStep& step, const StepCall& call);
bool run_uv(BuildStep& step, const StepCall& call);
bool run_poetry(BuildStep& step, const StepCall& call);
bool run_conda(BuildStep& step, const StepCall& call);
bool run_find(BuildStep& step, const StepCall& call);
bool run_git(BuildStep& step, const StepCall& call);
bool run_download(BuildStep& step, const StepCall& call);
bool run_known_installer(BuildStep& step, const StepCall& call);

/// As `pipx` and `uv tool` do. False for any verb but `install`.
bool install_tools(BuildStep& step, const StepCall& call, const Strings& arguments);
/// Fails as a shell would if the program is not there, and nothing unknown can have brought it.
void require_program(const BuildStep& step, const StepCall& call);
/// Whether it is a common tool that no package's script makes, and surely not there.
bool lacks_tool(const BuildStep& step, const StepCall& call);
/// Fails for such a tool, and for a script that is surely not there.
void require_runnable(const BuildStep& step, const StepCall& call);
/// Fails for a script of the build context that nobody may execute.
void require_execute_bit(const BuildStep& step, const StepCall& call);
/// A program that has a model, and whose own files are not read.
void add_stand_in_program(BuildStep& step, const std::string& path);
/// Puts the file at a URL in place, if it is a wheel, a .deb or a well-known installer. False for any other.
bool add_download(BuildStep& step, const std::string& url, const std::string& path, Access access);
/// The files of a repository's revision, in a folder that is empty or holds another revision.
void add_repository(BuildStep& step, const std::string& url, const std::string& revision, const std::string& folder,
                    Access access);
/// The environment that `conda activate` takes for a name or a path, or nothing.
std::string conda_prefix_for(const BuildStep& step, const StepCall& call, const std::string& name);
/// As lines of the form `deb URL SUITE COMPONENT...`.
Strings apt_sources(const StageFiles& files);
/// Stands in for what `apt-get update` fetches.
void add_apt_lists(BuildStep& step);
/// Such as "jammy", or nothing if the image does not say.
std::string release_codename(const BuildStep& step);
/// Patterns for NVIDIA's libraries, unless one of these packages is named for them. No other package holds them, and
/// no compiler makes them.
Strings libraries_spared_by(const Strings& packages = {});
/// As `pip wheel` and `pip download` leave them in a folder.
void save_wheels(BuildStep& step, const PackageFiles& wheels, const std::string& folder);

/// Whether the call leaves everything that a scan looks at as it is. Its words may have marks.
bool is_idle(const Strings& arguments);
/// Notes what a program that has no model can touch. False if that may be anything.
bool note_program(BuildStep& step, const StepCall& call);
/// Whether the call only builds from source. Many Makefiles only name tasks, and their `install` runs pip.
bool compiles_only(const BuildStep& step, const StepCall& call);

/// `mode` is octal or symbolic, as chmod takes it.
std::uint32_t changed_mode(std::uint32_t old, const std::string& mode, bool is_directory);
/// Rebuilds /etc/ld.so.cache and the links of sonames.
void run_ldconfig(BuildStep& step, const Strings& directories = {});

}  // namespace imgcheck
