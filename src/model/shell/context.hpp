#pragma once

#include <stdexcept>

#include "shell/state.hpp"
#include "support/unknown.hpp"

namespace imgcheck {

class Shell;

/// Bounds on what the scripts of one start may cost. docs/concepts/starting.md lists them for users.
namespace shell_limits {
/// In units of about what it takes to copy 64 bytes, or to try a pattern on one name.
constexpr std::size_t work = 2'000'000;
constexpr std::size_t command_cost = 10;
constexpr int depth = 160;
constexpr std::size_t value_size = 64 << 10;
constexpr int loop_rounds = 1000;
}  // namespace shell_limits

/// Ends the following of a start.
class PastLimit : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A command that is not the shell's own. Its texts may have marks.
struct ProgramCall {
    Strings arguments;
    Process process;
    /// What it reads from a pipe or a file.
    std::optional<std::string> input;
    /// Empty for the image's own command.
    std::string script;
    /// Nothing else runs after it, as after `exec`.
    bool is_last = false;
    /// Its output goes into a word.
    bool is_captured = false;
};

/// Something that the shell itself refuses.
struct ScriptFault {
    enum class Kind : std::uint8_t {
        bash_only,        // `subject` is what dash lacks, in words
        unset_variable,   // under `set -u`
        option_for_exec,  // `subject` is the option
        absent_source,    // `subject` is the path
        no_conda_hook,    // `subject` is the tool
        windows_lines,
        read_only,  // `subject` is the path that it writes to
    };

    Kind kind = Kind::bash_only;
    std::string subject;
};

struct CallOutcome {
    ExitStatus status;
    std::string output;
};

/// What all the shells of one start share, and what they ask of the world outside.
class ShellContext {
public:
    explicit ShellContext(const FileTree& files) : tree(files) {}
    ShellContext(const ShellContext&) = delete;
    ShellContext& operator=(const ShellContext&) = delete;
    virtual ~ShellContext() = default;

    virtual CallOutcome run_program(ProgramCall call) = 0;
    /// Does what a command does that is understood without being read, such as `conda activate`. False for any other.
    virtual bool emulate(Shell& shell, const Strings& command) = 0;
    /// Notes a fault of `current_script`, and returns the event that stands for it.
    virtual Trace add_fault(const ScriptFault& /*fault*/, const Process& /*process*/) { return {}; }
    virtual bool is_read_only(const std::string& /*path*/) const { return false; }

    /// Throws `PastLimit` once the work is used up.
    void spend(std::size_t units);
    /// The paths that match an absolute pattern, as a shell sorts them.
    virtual Strings glob(const std::string& pattern);
    /// Restores the hidden words in a list of paths from the names in the image.
    std::string recall_paths(const std::string& text, const std::string& directory);
    /// The entry of `directory` that `name` spells, or `name` itself.
    std::string recall_name(const std::string& directory, const std::string& name);
    /// The first file of this name on the process's PATH, which must be executable by it if `runs`. Or nothing.
    std::string search_path(const std::string& name, const Process& process, bool runs);
    /// Whether the runtime or a volume may have put something else there than the image has.
    bool is_supplied_at_run_time(const std::string& path) const;
    /// Whether those or an earlier command may have.
    virtual bool may_differ(const std::string& path) const;
    /// Whether an earlier command may have changed who can use it.
    bool is_reassigned(const std::string& path) const;
    /// A kept script, parsed once. Null, with the reason in `unknowns`, if its text was not kept.
    std::shared_ptr<const ShellCommand> script_at(const std::string& path);
    /// Adds an unknown that arises now.
    void note(Unknown unknown);
    /// Notes that a part of a script was not followed.
    void skip(const std::string& script, std::string_view reason);
    /// Notes that `writer`, such as "`cp`", makes or changes these files.
    void note_writing(const std::string& script, std::string_view writer, Strings paths,
                      Unknown::Effect effect = Unknown::Effect::changes);
    /// Notes that a script reads a file which the image lacks, so that its directory must be a mount.
    void note_absent_input(const std::string& script, const std::string& path);

    const FileTree& tree;
    /// Patterns for the variables that steer loading.
    Strings steering;
    /// Patterns for those that a branch is not trusted with. See `merge_states`.
    Strings cautious;
    Strings volumes;
    /// The files and directories that commands have made, changed or removed.
    std::set<std::string> written;
    /// Those that were given another mode or owner, with all that they hold.
    std::set<std::string> reassigned;
    /// A failing `exit` is passed over, as if whatever the script missed had been given.
    bool ignores_failure = false;
    Unknowns unknowns;
    /// How often `skip` was called.
    std::size_t skips = 0;
    /// The script being read, for messages.
    std::string current_script;
    int depth = 0;
    /// Rises with each assignment, command and unknown, and so orders them.
    int serial = 0;

protected:
    void renew_work() { work_left_ = shell_limits::work; }

private:
    std::size_t work_left_ = shell_limits::work;
    std::map<const Node*, std::shared_ptr<const ShellCommand>> scripts_;
};

/// Counts a level of functions, scripts and compound commands for as long as it lives.
class ShellDepth {
public:
    explicit ShellDepth(ShellContext& context);
    ShellDepth(const ShellDepth&) = delete;
    ShellDepth& operator=(const ShellDepth&) = delete;
    ~ShellDepth() { --context_.depth; }

private:
    ShellContext& context_;
};

/// The script's path, or "the image's command" for none.
std::string script_title(const std::string& script);
/// `path` seen from the process's directory, with `.` and `..` folded and a guess taken at its word.
std::string absolute_path(const Process& process, const std::string& path);
/// The same for a path that may start with an unknown part, which then stands for any directory.
std::string possible_path(const Process& process, const std::string& path);
/// What settles an unknown of a script.
constexpr const char* run_the_script = "`imgcheck validate --start` runs the script";
/// Whether NVIDIA's runtime adds a program of this name to a container.
bool is_runtime_program(std::string_view name);

}  // namespace imgcheck
