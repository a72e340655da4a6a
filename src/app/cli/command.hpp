#pragma once

#include <map>

#include "support/text.hpp"

// Commands are data, from which come the parser, the help, the manual page and the shell completions.
namespace imgcheck {

struct Option {
    /// "-f,--file", or a bare word for a positional argument.
    std::string names;
    /// "FILE". Empty for a flag, and "a|b" for a fixed choice.
    std::string value;
    std::string help;
    bool repeats = false;
    bool is_required = false;

    /// The last name without its dashes.
    std::string key() const { return std::string(trim(names.substr(names.rfind(',') + 1), "-")); }
    bool is_positional() const { return !names.starts_with('-'); }
};

using Options = std::vector<Option>;

class Arguments {
public:
    std::map<std::string, Strings, std::less<>> values;

    bool has(std::string_view key) const { return values.contains(key); }
    Strings all(std::string_view key) const { return has(key) ? values.find(key)->second : Strings(); }
    /// The same, with each value split at its commas.
    Strings list(std::string_view key) const { return words(join(all(key), ","), ","); }
    std::string text(std::string_view key, const std::string& fallback = {}) const {
        return has(key) ? all(key).back() : fallback;
    }
};

struct CommandSpec {
    std::string name;
    std::string summary;
    Options options;
    Strings examples;
    /// Returns the exit status.
    int (*run)(const Arguments& arguments);
};

// One file each.
#define IMGCHECK_COMMANDS(X) \
    X(scan) X(preview) X(why) X(fix) X(validate) X(build) X(init) X(diff) X(report) X(explain) X(cache) X(generate)

#define IMGCHECK_DECLARE_COMMAND(name) CommandSpec name##_command();
IMGCHECK_COMMANDS(IMGCHECK_DECLARE_COMMAND)

std::vector<CommandSpec> all_commands();
extern const char* const program_summary;
extern const char* const target_help;

/// Runs the command line, and turns any failure into one line on standard error and exit status 2.
int run_command_line(int argc, char** argv);

}  // namespace imgcheck
