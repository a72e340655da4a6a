#pragma once

#include "launchers/launcher_syntax.hpp"
#include "packages/distribution.hpp"
#include "python/python.hpp"
#include "support/unknown.hpp"

// Which modules a Python command imports, worked out from the import statements that the layer pass kept.
//
// An import is certain if it runs whenever the command does, and its failure would end the command. All others that the
// reached code holds are possible: those in functions, behind conditions, or under a handler of ImportError.
namespace imgcheck {

struct ImportedModule {
    /// Dotted. For a script, its file name.
    std::string name;
    /// Empty for code that is given with `-c`.
    std::string path;
    bool is_extension = false;
    bool is_certain = false;
    /// An index into the modules, or -1.
    int importer = -1;
    /// The command always tries to import it, though perhaps under a handler. What it loads is then in the process.
    bool is_attempted = false;
    /// Only the application's own guards and functions stand before it, not a library's optional imports.
    bool is_asked_for = false;
    /// It is the entry, or no installer put it there.
    bool is_application = false;
    /// How many certain modules start before it. For one that is not attempted, all of them.
    std::size_t position = 0;
    /// When it starts, as in `Moment`.
    std::size_t tick = 0;
    /// If it is not certain, but no handler would catch its ValueError: the tick at which the guarded code starts.
    std::optional<std::size_t> unguarded_since;
};

/// Something that raises as a module runs, where all its files are there.
struct ImportFault {
    enum class Kind : std::uint8_t {
        imported_name,  // `from m import name`
        attribute,      // `m.name`
        raises,
    };

    Kind kind = Kind::imported_name;
    /// Indexes into the modules: the one whose code it is, and the one that lacks the name or whose version is refused.
    int user = -1;
    int source = -1;
    /// For `raises`, the distribution whose version is refused, "python", or nothing.
    std::string name;
    std::uint32_t line = 0;
    /// Otherwise it is only possible.
    bool is_fatal = false;
    /// For one that is fatal: the tick at which the code starts that handles ImportError, if any does. An earlier
    /// failure there would keep it from happening.
    std::optional<std::size_t> unguarded_since;
    std::size_t tick = 0;
};

struct MissingModule {
    /// It starts with a dot if the import is relative, and the importer is in no such package.
    std::string name;
    int importer = -1;
    /// The import always runs unless the program exits before, and nothing handles its failure.
    bool is_fatal = false;
    /// It is fatal, and nothing that the process does before, nor a likely mount, could change that.
    bool is_certain = false;
    /// A file of that module that was built for another Python, if there is one.
    std::string other_build;
    /// The wheel whose RECORD lists it, and that file.
    const Distribution* wheel = nullptr;
    std::string recorded_path;
    /// For one that is fatal. Its moment has only the tick.
    Evidence evidence;
};

/// A call of a function that loads libraries by hand or starts another program.
struct WatchedCall {
    /// The last part of its name, such as "CDLL".
    std::string function;
    /// Those string literals among its arguments that look like libraries' names or paths.
    Strings literals;
    int module = -1;
    /// How many modules had started when it runs.
    std::size_t position = 0;
    bool is_certain = false;
    /// It is certain, but for an `except ModuleNotFoundError` that no import which was seen leads to.
    bool is_unhandled = false;
    /// The command always makes the call, though perhaps under a handler.
    bool is_attempted = false;
    /// Code that the command always runs may make the call.
    bool may_run_at_start = false;
    /// The first literal is the whole of the first argument, not a part of a path.
    bool is_exact = false;
    /// RTLD_GLOBAL is among the arguments.
    bool is_global = false;
};

struct ImportGraph {
    /// The certain ones first, in the order in which CPython starts them; then the possible ones. Built-in modules and
    /// namespace packages have no file and are left out.
    std::vector<ImportedModule> modules;
    std::vector<MissingModule> missing;
    /// In the order in which they would happen.
    std::vector<ImportFault> faults;
    std::vector<WatchedCall> calls;
    /// What could not be followed, and what the process may do to files. Their moments have only the tick.
    Unknowns unknowns;
    /// That it may put another program in its place, with `os.exec`.
    std::optional<Unknown> handover;
    /// The script that it is told to run, if that is not there.
    std::string missing_script;
    /// The command is a bare interpreter or a notebook server, or its code could not be read.
    bool is_open_ended = false;

    const ImportedModule& at(int module) const { return modules.at(static_cast<std::size_t>(module)); }
    /// The names from the entry to this module: main.py, camera.frames, cv2.
    Strings route(int module) const;
};

/// Whether the imports of a command may depend on a variable of this name.
bool steers_imports(std::string_view variable, const Launchers& launchers);

/// `arguments` start with the interpreter's own name.
ImportGraph follow_command(const FileTree& tree, const Distributions& packages, const Python& python,
                           const Strings& arguments, const Environment& environment,
                           const std::string& working_directory, const Launchers& launchers);
/// As `import a, b` would. Of the possible modules, only those in these packages are looked for.
ImportGraph follow_modules(const FileTree& tree, const Distributions& packages, const Python& python,
                           const Strings& modules);

}  // namespace imgcheck
