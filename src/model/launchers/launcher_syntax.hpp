#pragma once

#include "support/settings_table.hpp"

// A launcher is a tool that is told what to run: a server, a wrapper, a supervisor. Each is described by a table, whose
// keys docs/reference/descriptions.md gives. frameworks/known/launchers.toml has those that are built in.
namespace imgcheck {

/// A command's words, told apart.
struct SortedWords {
    /// Each option with its value, or with nothing.
    std::vector<std::pair<std::string, std::string>> options;
    Strings operands;

    /// Of the options with any of these names.
    Strings values_of(const Strings& names) const;
    std::optional<std::string> last_value_of(const Strings& names) const;
    bool has_any(const Strings& names) const { return !values_of(names).empty(); }
};

struct LauncherSyntax {
    enum class Runs : std::uint8_t {
        module,    // it imports the application
        script,    // it runs a Python file as the main module
        command,   // the rest of its words are another program's
        programs,  // those of a configuration in supervisord's format
        nothing,   // it is the application, and never runs its arguments
        unknown,   // what it starts is not followed
    };

    /// Patterns for its program, or for its module after `python -m`.
    Strings names;
    Runs runs = Runs::command;
    /// If there are any, it launches only with one of these as its first operand.
    Strings subcommands;
    /// Patterns for the options that take the next word, and for those among them that do not.
    Strings value_options;
    Strings flags;
    /// They set the working directory, or add to Python's search path.
    Strings directory_options;
    Strings path_options;

    /// Where the application is named, in order of precedence. Without `application_options` it is the first operand.
    Strings application_options;
    bool has_application_operand = true;
    Strings application_variables;
    Strings default_files;
    /// With one of these, a script's place is taken by a module.
    Strings module_flags;
    /// The application may be a file's path, or `module.object`.
    bool takes_files = false;
    bool takes_dotted_object = false;
    /// If it is given a package, it also imports the submodule of this name.
    std::string inner_module;
    /// Its own settings, which may say more than the command does.
    Strings settings_options;
    Strings settings_files;
    Strings settings_variables;
    /// Python functions that take the application's name, as `uvicorn.run` does.
    Strings functions;

    /// The operands before the command, and whether the first of them is a user.
    std::size_t skipped_operands = 0;
    bool has_user_operand = false;
    Strings user_options;
    /// Patterns for the scripts that it runs first, and for those that it keeps running.
    Strings setup_scripts;
    Strings services;
    /// Patterns for folders. A service that lies under the same top as these runs only if one has an entry of its name.
    Strings service_lists;

    /// The `[[launcher]]` tables of a description.
    static std::vector<LauncherSyntax> read_all(const SettingsTable& top);
    /// Sorts the words after the tool's name. The operands lack the subcommand; without a fitting one there is no
    /// result.
    std::optional<SortedWords> sort(const Strings& arguments) const;
};

using Launchers = std::vector<LauncherSyntax>;

/// The last that fits, so that a user's own wins. Or null.
const LauncherSyntax* find_launcher(const Launchers& launchers, std::string_view name);

/// Moves the options at the front of the operands to the others.
void take_options(SortedWords& sorted, const Strings& value_options, const Strings& flags = {});

}  // namespace imgcheck
