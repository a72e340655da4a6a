#pragma once

#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "python/condition.hpp"
#include "python/import_graph.hpp"
#include "python/module_finder.hpp"
#include "python/outline.hpp"
#include "python/read_ahead.hpp"

// Runs outlines as CPython would run the sources.
//
// First the code that always runs is executed, in order, guarded or not. Each import and call leaves an edge, which is
// fatal unless a handler in that same body would swallow the failure. What the entry reaches by fatal edges alone is
// certain; so a module that starts under a guard and is imported again without one is certain, in its first place.
// Imports that only may run are put off until the end, and leave edges that are not fatal.
//
// import_entries.cpp runs the entries, import_run.cpp finds and starts modules, import_names.cpp binds names and
// follows calls, import_flow.cpp handles branches and handlers, import_effects.cpp notes what may bring modules,
// import_absence.cpp judges one that is not found, import_faults.cpp a name that is not, and import_graph.cpp reads the
// result off the edges.
namespace imgcheck {

class ImportRun {
public:
    ImportRun(const FileTree& tree, const Python& python, ModuleFinder finder, std::string working_directory);

    ModuleFinder& finder() { return finder_; }
    /// With `--help`, argument parsing ends the program.
    void expect_early_exit() { exits_early_ = true; }
    /// Possible imports are then followed only within the packages of the entries.
    void stay_in_own_packages() { stays_in_own_packages_ = true; }
    /// A variable such as USE_TORCH may turn off what is installed.
    void distrust_probes() { trusts_probes_ = false; }
    /// What `site` imports before the entry.
    void start_up();
    void run_code(std::string_view source);
    /// False if there is no such script.
    bool run_file(const std::string& path, Truth is_main, bool is_certain);
    /// As `python -m`.
    void run_module(const std::string& name, bool is_certain);
    void import_entry(const std::string& name, bool is_certain);
    /// The way to the application ends here.
    void give_up(const std::string& reason,
                 std::string settled_by = "give the application's own command with `--entrypoint`");
    /// What the command would import is not known, so any package may be used.
    void expect_any_code() { graph_.is_open_ended = true; }
    void lack_script(const std::string& path);
    /// Notes that something which is not followed may add directories to sys.path.
    void note_computed_path(const std::string& by);
    ImportGraph finish();

private:
    /// Blocks within blocks, calls and imports. CPython's own limit on recursion stops a program sooner.
    static constexpr int deepest_run = 600;
    static constexpr std::size_t most_steps = 20'000'000;

    struct Module;
    struct Unit;

    struct Edge {
        Unit* to = nullptr;
        bool is_fatal = false;
        /// It is fatal, or would be if no statement in its `try` could import a missing module unseen.
        bool is_unhandled = is_fatal;
        /// It would be fatal, but that the program may have exited before.
        bool follows_exit = false;
        /// The exceptions that would come out through it.
        Exceptions passes = is_fatal ? exceptions::all : 0;
        /// A lazy module lies on it, which may turn one exception into another.
        bool converts = false;
    };

    /// What may come out of running some code.
    struct Outcome {
        Exceptions raised = 0;
        /// It surely ends in ModuleNotFoundError.
        bool lacks_module = false;
        bool may_exit = false;
    };

    /// Something that runs once: a module's body, a function's, a watched call, or the import of a missing module.
    struct Unit {
        Module* owner = nullptr;
        std::vector<Edge> edges;
        Outcome outcome;
        bool is_started = false;
        bool is_running = false;
        bool is_attempted = false;
        /// It may raise ImportError under a condition that is not followed.
        bool may_refuse = false;
        /// Orders the units by when they started.
        std::size_t order = 0;
    };

    struct Binding {
        Module* module = nullptr;
        /// The definition if it is followed, and the module that bound the name.
        const Step* function = nullptr;
        Module* home = nullptr;
        Truth truth = Truth::unknown;
        /// The truth follows from the platform, so nobody will change it.
        bool is_fact = false;
        /// The name may be unbound.
        bool is_doubtful = false;
        /// An `import *` or `exec` may have bound it to something else.
        bool is_shadowed = false;
    };
    using Names = std::unordered_map<std::string_view, Binding>;

    struct Module {
        std::string name;
        FoundModule found;
        Unit unit;
        Steps steps;
        Names names;
        std::vector<std::string_view> globals;
        std::vector<std::string_view> exports;
        bool has_exports = false;
        /// The imports under `Op::hints`.
        std::vector<const Step*> hints;
        /// Those of them that stand under no further condition, and the words of its `Op::spelled`.
        std::vector<const Step*> sure_hints;
        std::string_view spelled;
        /// The words of its `Op::listed`, and the steps of the stub that it names.
        std::string_view listing;
        Steps stub;
        bool is_open = false;
        bool remakes_modules = false;
        bool has_all_exports = true;
        Truth is_main = Truth::no;
        bool is_application = false;
        /// A finder or an entry in sys.modules may stand in for the file.
        bool is_replaceable = false;
        bool is_read = false;
        bool is_unread = false;
        /// The effects in all its functions were noted.
        bool are_effects_noted = false;
        /// Its body ended at a missing module, which a handler further out caught.
        bool was_stopped = false;
    };

    struct Frame {
        Module& module;
        Unit& unit;
        /// Null at the top of the module.
        Names* locals = nullptr;
        /// False in code that only may run.
        bool runs = true;
        Outcome outcome;
        bool may_return = false;
        /// Something other than an earlier exit may keep it from running.
        bool is_conditional = false;
        /// The condition of the innermost branch.
        std::string_view branch;
        bool is_in_handler = false;
    };

    struct Absence {
        MissingModule module;
        Unit unit;
        /// The package in which it was looked for, or null.
        const Module* parent = nullptr;
        /// As `fallbacks_` was.
        Strings stands_in_for;
    };
    struct Fault {
        ImportFault fault;
        Exceptions raised = 0;
        const Module* user = nullptr;
        Module* source = nullptr;
        Unit unit;
    };
    /// How the code of one top-level package may supply modules that have no file on the search path.
    struct Hooks {
        bool has_finder = false;
        bool changes_path = false;
        /// In code that has run.
        bool has_changed_path = false;
    };
    struct Postponed {
        Module* module;
        const Step* step;
        /// The module that asks for it, if that is not the one that holds the step.
        Module* importer = nullptr;
        bool follows_exit = false;
    };

    Module& add_module(std::string name, FoundModule found);
    Module* locate(const std::string& name, const Module* parent);
    Module* import_dotted(Frame& frame, const std::string& name);
    void import_own_extension(Frame& frame, const std::string& name);
    void start(Frame& frame, Module& module);
    static void enter(Frame& frame, Unit& unit);
    void read_outline(Module& module);
    Steps sibling_steps(const std::string& path, std::string_view suffix) const;
    void run_main(Module& module, bool is_certain);
    Frame entry_frame();
    /// The edges that the frame has left from this one on are not fatal after all.
    static void soften_edges(const Frame& frame, std::size_t first, bool is_handled = true,
                             Exceptions stopped = exceptions::all);

    void note_hooks(Module& module, const Steps& steps, bool is_later);
    void effect_step(Module& module, const Step& step);
    void process_step(const Module& module, std::string_view text);
    void add_path(const Module& module, std::string_view text);
    std::string path_seen_from(const Module& module, std::string_view text) const;
    /// For code of the application that may run, and is not followed.
    void note_all_effects(Module& module);
    void note(Unknown unknown);
    bool is_installed(Strings names) const;
    static std::string title_of(const Module& module);

    void lack(Frame& frame, const std::string& name, const Module* parent);
    void lack_package(Frame& frame, std::string_view relative_name);
    bool may_add_submodule(const Module& parent, const Module& importer, const std::string& name) const;
    bool is_vendored(const Module& importer, const std::string& name);
    bool is_supplied(std::string_view name) const;
    Evidence evidence_for(const Absence& absence);

    void import_step(Frame& frame, const Step& step);
    void postpone(Frame& frame, const Step& step);
    void import_from(Frame& frame, const Step& step);
    /// With a line, the name is asked for there, and its absence is a fault.
    Binding take_name(Frame& frame, Module& source, std::string_view name, std::uint32_t line = 0);
    /// What a lazy package surely imports for this name, if it says.
    std::optional<Binding> take_lazy_name(Frame& frame, Module& source, std::string_view name);
    bool defines(const std::string& module, std::string_view name);
    void postpone_hinted(const Frame& frame, Module& source, std::string_view name);
    void take_all(Frame& frame, Module& source);
    void cimport(Frame& frame, std::string_view text);
    void forget_flags(Module& module);
    /// After an `import *` of `source`, or of something that is not known.
    static void shadow_names(Module& module, const Module* source);
    void export_folder(Module& module, const Strings& left_out) const;
    void bind_step(Frame& frame, const Step& step);
    void call_step(Frame& frame, const Step& step);
    void watched_step(Frame& frame, const Step& step);
    Truth decide(const Frame& frame, std::string_view condition) const;
    bool is_available(const Binding* probe, int depth) const;
    static void bind(Frame& frame, std::string_view name, Binding binding);
    static const Binding* look_up(const Frame& frame, std::string_view name);
    static std::string absolute_name(const Module& module, std::string_view name);

    void use_step(Frame& frame, const Step& step);
    void raise_step(Frame& frame, const Step& step);
    void suspect(Frame& frame, ImportFault fault, Exceptions raised, Module* source);
    /// Whether the module cannot have the name, going by all the code that was reached.
    bool lacks_name(Module& module, std::string_view name, int depth = 0);
    bool stars_lack_name(Module& module, const Steps& steps, std::string_view name, int depth);
    bool may_answer_for(Module& module, std::string_view name);
    bool is_defined_beneath(const std::string& folder, std::string_view name);
    void note_opened_modules();
    /// The wheel that the subject of a comparison of versions stands for, or null.
    const Distribution* wheel_meant(const Frame& frame, std::string_view subject) const;

    void run_steps(Frame& frame, const Steps& steps);
    void run_step(Frame& frame, const Step& step);
    void run_maybe(Frame& frame, const Steps& steps);
    void run_aside(Frame& frame, const Steps& steps);
    static void doubt_bindings(Frame& frame, const Steps& steps);
    void run_choice(Frame& frame, const Step& choice);
    void run_attempt(Frame& frame, const Step& attempt);
    void run_guarded(Frame& frame, const Steps& body, Exceptions swallowed);
    bool is_stopped(const Frame& frame) const { return frame.outcome.lacks_module && catching_absence_ > 0; }

    std::set<std::string_view> own_packages() const;
    void run_possible();
    void sweep(Frame& frame, const Steps& steps, bool is_later);
    using Reached = std::unordered_map<const Unit*, const Module*>;
    void reach(Reached& reached, const std::function<bool(const Unit& from, const Edge& edge)>& follows) const;
    void list_faults(const Reached& all, const std::unordered_map<const Module*, int>& indexes);
    /// Nothing if the exception would be handled. Otherwise the tick of the first code on the way that a handler
    /// guards.
    std::optional<std::size_t> escape_of(const Unit& unit, const Reached& unguarded, const Reached& passed) const;
    /// By name and importer, the place in the graph's list.
    using MissingIndex = std::map<std::pair<std::string, int>, std::size_t>;
    void list_absences(const Reached& all, const Reached& certain,
                       const std::unordered_map<const Module*, int>& indexes);
    void list_missing(Absence& absence, bool follows_exit, MissingIndex& missing_at);

    const FileTree& tree_;
    const Python& python_;
    ModuleFinder finder_;
    /// Empty once it is not known.
    std::string working_directory_;
    /// Stands for the interpreter, which imports the entries.
    Module root_;
    Unit start_up_;
    std::deque<Module> modules_;
    std::unordered_map<std::string, Module*> by_name_;
    std::vector<Module*> started_;
    /// By definition, and by whether the call always runs.
    std::map<std::pair<const Step*, bool>, Unit> functions_;
    std::map<const Step*, Unit> call_units_;
    std::vector<const Step*> calls_;
    /// Those that were met before the code that only may run.
    std::set<const Step*> early_calls_;
    std::deque<Absence> absences_;
    std::deque<Fault> faults_;
    /// The names that some reached code assigns to as attributes, and the steps by which it may assign to any.
    std::unordered_set<std::string_view> set_attributes_;
    std::vector<std::pair<Module*, std::string_view>> wild_assignments_;
    std::set<std::string, std::less<>> opened_packages_;
    /// The missing modules whose handlers are running.
    Strings fallbacks_;
    std::deque<Postponed> postponed_;
    /// Importers, and submodules that they get unless the package has an attribute of that name.
    std::vector<std::pair<Module*, Module*>> postponed_submodules_;
    std::set<std::pair<const Step*, const Module*>> done_;
    std::string code_outline_;
    /// Patterns for the names that something puts into sys.modules.
    Strings supplied_;
    /// Those of them, and the names that finders look out for, which may not come from their files.
    std::set<std::string, std::less<>> replaced_;
    std::map<std::string, Hooks, std::less<>> hooks_;
    /// The module of the application that has added a computed directory to sys.path, or null.
    const Module* path_computer_ = nullptr;
    /// The module in which the program first may exit, or null.
    const Module* exiting_ = nullptr;
    /// Something that has run may have brought any module.
    bool may_have_more_modules_ = false;
    /// sys.path has an entry that moves with the working directory.
    bool has_relative_entry_ = false;
    bool is_starting_up_ = false;
    bool trusts_probes_ = true;
    bool exits_early_ = false;
    bool stays_in_own_packages_ = false;
    bool is_past_certain_ = false;
    /// How many handlers of ModuleNotFoundError surround the running code.
    int catching_absence_ = 0;
    int depth_ = 0;
    std::size_t clock_ = 0;
    std::size_t steps_run_ = 0;
    ImportGraph graph_;
    std::optional<ReadAhead> ahead_;
};

}  // namespace imgcheck
