#pragma once

#include <set>

#include "shell/marks.hpp"
#include "shell/syntax.hpp"
#include "support/environment.hpp"
#include "tree/permissions.hpp"

namespace imgcheck {

/// Its texts may have marks.
struct ShellVariable {
    /// One for a plain variable, and none if it is unset.
    Strings items;
    bool is_exported = false;
    /// An associative array, whose items are not followed.
    bool is_table = false;
    /// Its last value that was spelled out. It stands in for one that is not.
    std::optional<std::string> fallback;
    std::string set_by;
    /// Rises with each assignment.
    int serial = 0;

    /// If it is a guess between lists that are spelled out, the entries in which those differ.
    std::optional<Strings> uncertain_entries;
    /// After `declare -n`, the variable that it stands for.
    std::string refers_to;

    bool operator==(const ShellVariable& other) const {
        return items == other.items && is_exported == other.is_exported && uncertain_entries == other.uncertain_entries;
    }
};

/// The entries that two lists such as PATH do not have in the same place. Nothing unless all of them are known.
std::optional<Strings> entries_in_doubt(const ShellVariable& one, const ShellVariable& other);

using ShellVariables = std::map<std::string, ShellVariable>;

/// What a child process inherits.
struct Process {
    ShellVariables variables;
    std::string directory = "/";
    Identity user;
    /// A script that may have set any variable.
    std::string unclear_script;
    /// Those that `export -f` has named. A shell also keeps its others here.
    std::map<std::string, std::shared_ptr<const ShellCommand>> functions;
    std::set<std::string> exported_functions;

    /// With its marks. Empty if it is unset.
    std::string get(const std::string& name) const;
    /// The exported variables, each with its likeliest value.
    Environment environment() const;
};

/// The events that happen on every way to some point. The numbers are the caller's own.
struct Trace {
    std::set<int> reached;
    /// Those whose failure would have ended the script, too.
    std::set<int> vital;

    void add(const Trace& other);
    /// Forgets the other's events, except those that an earlier line has shown to be vital.
    void excuse(const Trace& other);
    void keep_common(const Trace& other);
};

/// How a command ended.
struct ExitStatus {
    /// Nothing if it cannot be known.
    std::optional<int> code = 0;
    /// The command is meant to succeed, and is taken to unless the script asks.
    bool is_expected = false;
    Trace causes;

    static ExitStatus of(Answer answer);
};

/// A shell at one point of a script, for all the ways that lead there.
struct ShellState : Process {
    /// False if no way does.
    bool is_live = false;
    /// $1 and so on.
    Strings arguments;
    std::map<std::string, std::string> aliases;
    /// conda's shell function may have been defined.
    bool has_conda_hook = false;
    /// For each function that is running, what its local variables hide.
    std::vector<ShellVariables> hidden;
    /// By their long names, such as `errexit` and `nullglob`.
    std::set<std::string> options;
    std::string output;
    ExitStatus status;
    Trace trace;
    /// Those in the background.
    Trace jobs;
    /// The failure that the current branch is for.
    Trace handled;

    /// What a copy costs, in the units of `ShellContext::spend`.
    std::size_t weight() const;
};

/// Adds other ways to `state`. A value that differs becomes a guess: the later one, since a branch that may not run is
/// taken on trust, but the earlier one for the `cautious` variables, so that such a branch never accuses an image.
void merge_states(ShellState& state, ShellState other, const Strings& cautious);

}  // namespace imgcheck
