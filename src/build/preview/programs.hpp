#pragma once

// Models of the programs that RUN steps use. A model throws `Unknowable` for what it cannot follow, and any other
// `Error` where the real program would fail.

#include "indexes/package_store.hpp"
#include "preview/command_words.hpp"
#include "preview/stage_files.hpp"
#include "scan/scan.hpp"

namespace imgcheck {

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
    int line = 0;
    int layer = 0;
    /// What it has downloaded or copied.
    std::uint64_t size = 0;

    /// Something that it does and that the preview cannot follow. An empty `what` is not listed.
    void note(std::string what, Unknown::Effect effect = Unknown::Effect::changes, Strings paths = {"/"});
    /// Whether something unknown may have put files in place.
    bool may_have_more() const;
    /// The text of a file. Fails or gives up if it is absent or not known.
    std::string read(const std::string& path) const;
    /// As `uname -m` prints it.
    std::string machine() const;
};

/// A call whose words are all known.
struct StepCall {
    /// Without a directory.
    std::string name;
    /// The program's path, or empty if the tree has none.
    std::string program;
    Strings arguments;
    Environment environment;
    std::string directory;
    Identity user;
    /// Nothing if it is not known.
    std::optional<std::string> input;

    std::string path(const std::string& word) const;
    std::string home() const { return environment.get("HOME"); }
    Access access(std::uint32_t mode) const { return {mode, user.user, user.groups.front()}; }
};

/// Each gives nothing for a program that is not its own.
std::optional<CallOutcome> answer_question(const BuildStep& step, const StepCall& call);
bool run_file_program(BuildStep& step, const StepCall& call);
bool run_system_program(BuildStep& step, const StepCall& call);
bool run_package_manager(BuildStep& step, const StepCall& call);
bool run_python_program(BuildStep& step, const StepCall& call);
bool run_uv(BuildStep& step, const StepCall& call);

/// Whether the call leaves everything that a scan looks at as it is. Its words may have marks.
bool is_idle(const Strings& arguments);
/// Notes what can be said of a program that has no model.
void note_program(BuildStep& step, const StepCall& call);

/// `mode` is octal or symbolic, as chmod takes it.
std::uint32_t changed_mode(std::uint32_t old, const std::string& mode, bool is_directory);
/// Rebuilds /etc/ld.so.cache and the links of sonames.
void run_ldconfig(BuildStep& step, const Strings& directories = {});

}  // namespace imgcheck
