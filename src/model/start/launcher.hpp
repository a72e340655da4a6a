#pragma once

#include "shell/installers.hpp"
#include "shell/shell.hpp"
#include "start/start.hpp"

namespace imgcheck {

/// Follows a command through wrappers, `#!` lines, shell scripts and activation to the programs that it runs, and notes
/// what would keep them from starting. Nothing is executed. One launcher serves one start.
class Launcher final : public ShellContext {
public:
    /// `variables` are as for `find_starts`.
    Launcher(const Image& image, const FileTree& files, const Environment& environment, const Strings& variables,
             const Launchers& launchers);

    /// As an engine runs a container's command, or else the one of this title.
    Start launch(const Strings& command, const std::string& title = {});
    /// As Apptainer sources these scripts before the command. Only the variables and the unknowns are of use.
    Start source_scripts(const Strings& paths);
    /// The script that ended in a failure on every way through it, if that ended the start.
    const std::string& failed_script() const { return failed_script_; }

    CallOutcome run_program(ProgramCall call) override;
    bool emulate(Shell& shell, const Strings& command) override;
    Trace add_fault(const ScriptFault& fault, const Process& process) override;
    bool is_read_only(const std::string& path) const override { return !image_.read_only_mount_of(path).empty(); }

private:
    enum class Role : std::uint8_t { wrapper, utility, program, terminal, unknown };

    /// A command that may run.
    struct Step {
        Role role = Role::program;
        /// Empty if it cannot be run, or is not known.
        Strings arguments;
        Process process;
        bool is_last = false;
        bool is_captured = false;
        std::string script;
        int event = 0;
        int serial = 0;
        /// As in `Invocation`.
        bool is_service = false;
        bool hands_over = false;
    };
    static constexpr std::size_t no_step = SIZE_MAX;
    struct FoundFailure {
        StartFailure failure;
        int event = 0;
        /// It belongs to this step, or else to one that came from it. The shell's own have none.
        std::size_t step = 0;
        bool is_captured = false;
    };

    // launcher.cpp
    CallOutcome follow(ProgramCall call, const std::string& interpreted, Trace& events);
    CallOutcome run_file(ProgramCall call, const std::string& path, const std::string& interpreted, Trace& events);
    CallOutcome run_script(ProgramCall call, const std::string& path, Trace& events);
    CallOutcome record(Role role, const ProgramCall& call, const std::string& path, Trace& events);
    CallOutcome lose_track(const ProgramCall& call);
    CallOutcome run_mounted_script(const ProgramCall& call, const std::string& path);
    bool is_mounted(const std::string& path) const;
    int event_for(const std::string& key);

    // launcher_applications.cpp
    /// A program that is neither a shell nor a wrapper.
    CallOutcome run_application(const ProgramCall& call, const std::string& path, Trace& events);
    std::optional<CallOutcome> hand_over(const ProgramCall& call, const std::string& path, Trace& events);
    void run_supervised(const ProgramCall& call, const Strings& tool, const LauncherSyntax& launcher, Trace& events);
    void run_services(const ProgramCall& call, const LauncherSyntax& launcher, Trace& events);
    /// `start` runs it, and gives its status.
    void run_service(const std::string& title, const std::function<ExitStatus()>& start, Trace& events);
    void check_given_command(const ProgramCall& call, const Strings& tool, Trace& events);

    // launcher_effects.cpp
    /// What a program does to files. `path` is its own.
    void note_effects(const ProgramCall& call, const std::string& path, Role role);
    /// `how` says more of what it does, if the script's own words do not.
    void note_installer(const ProgramCall& call, Installer installer, std::string_view how = {});
    void note_utility(const ProgramCall& call);
    void check_writing(const ProgramCall& call, Trace& events);
    /// A file that the utility is sure to write to, or nothing.
    std::string written_file(const ProgramCall& call) const;
    void note_ldconfig(const ProgramCall& call);
    Strings copied_paths(const ProgramCall& call);
    void add_copies(const std::string& source, const std::string& destination, Strings& paths);

    // launcher_checks.cpp
    /// The file that would be run, or that was meant to be. Empty if there is none.
    std::string locate(const ProgramCall& call, const std::string& interpreted, Trace& events);
    bool is_foreign(const ElfFacts* elf) const;
    std::optional<StartFailure> check_file(const std::string& path, const ProgramCall& call) const;
    void check_operand(const std::string& name, const ProgramCall& call, Trace& events);
    void check_python(const std::string& path, const ProgramCall& call, Trace& events);
    void check_python_home(const std::string& path, const ProgramCall& call, Trace& events);
    /// `inner` is what the wrapper at `path` runs.
    void check_user_switch(const ProgramCall& call, const ProgramCall& inner, const std::string& path, Trace& events);
    void check_preloads(const ProgramCall& call, Trace& events);
    void add_failure(StartFailure failure, const ProgramCall& call, Trace& events);
    /// Where a command of this name would be found.
    static Strings places_of(const std::string& name, const Process& process);
    Evidence evidence_for(const StartFailure& failure, const Process& process) const;

    // launcher_shells.cpp
    CallOutcome run_shell(const ProgramCall& call, const std::string& path, Trace& events);
    /// A script that could not be followed to a program probably runs its arguments.
    void guess_at_arguments(ProgramCall call, const Strings& operands, std::size_t first_step);

    // wrappers.cpp
    /// What a wrapper runs, or nothing if it is not one.
    std::optional<ProgramCall> unwrap(const ProgramCall& call, const std::string& path);
    /// What env, sudo and su do besides running a command. They may replace `given.operands`.
    void apply_wrapper(const std::string& name, SortedWords& given, Shell& shell);
    std::optional<ProgramCall> unwrap_manager(ProgramCall call, const std::string& path);
    /// False if it is not known which environment the command gets.
    bool prepare_uv(Shell& shell, const SortedWords& given, const ProgramCall& call, const std::string& path);
    std::optional<ProgramCall> unwrap_unknown(ProgramCall call, const ElfFacts* wrapper);
    void become(const std::string& user, Process& process) const;

    // activation.cpp
    void activate_conda(Shell& shell, const std::string& name_or_prefix);
    bool emulate_conda(Shell& shell, const Strings& command);
    std::string conda_prefix(const Process& process, const std::string& name_or_prefix);

    // launcher_result.cpp
    Start result(const Trace& trace);
    /// Among the steps from this one on.
    Step* main_step(std::size_t first = 0);
    void note_variables(const Process& process, Start& start) const;
    void note_lost_way(const Step* main, Start& start) const;
    void note_rivals(const Step& main, Start& start) const;

    const Image& image_;
    const Launchers& launchers_;
    /// As the engine starts it, and then as the last shell left it.
    Process process_;
    std::vector<Step> steps_;
    std::vector<FoundFailure> failures_;
    std::map<std::string, int> events_;
    std::optional<Strings> conda_roots_;
    std::optional<Strings> ldconfig_directories_;
    std::string failed_script_;
    /// Whether the shell that is being followed is the container's own process.
    bool is_in_last_ = true;
};

/// Whether it has a subcommand `run`, for a command in one of its environments.
bool is_environment_manager(std::string_view name);

/// What settles a lost way.
constexpr const char* name_the_application = "give the application's own command with `--entrypoint`";

/// Puts a virtual environment first on the PATH.
void activate_virtual_environment(Shell& shell, const std::string& prefix);

}  // namespace imgcheck
