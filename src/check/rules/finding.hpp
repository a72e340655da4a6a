#pragma once

#include "analysis/settings.hpp"
#include "frameworks/change.hpp"
#include "loader/resolution.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace imgcheck {

std::string_view severity_name(Severity severity);
std::optional<Severity> parse_severity(std::string_view name);

constexpr const char* library_path = "LD_LIBRARY_PATH";
/// Where fixes put links.
constexpr const char* link_directory = "/opt/imgcheck/lib";

/// Changes that together might cure a violation. None is written before it has been proved.
struct Remedy {
    Remedy(std::initializer_list<Change> all) : changes(all) {}
    Remedy(Changes all) : changes(std::move(all)) {}  // NOLINT(google-explicit-constructor)

    static Remedy running(const std::string& command);

    Changes changes;
    /// The interpreter that its wheels are for.
    std::string python;
    /// The shell command that makes the changes with the image's installers, if there is one.
    std::string command;

    bool takes_build() const { return std::ranges::any_of(changes, &Change::takes_build); }
};

using Remedies = std::vector<Remedy>;

/// What a violation costs, if it is reached and its conditions hold.
enum class Impact : std::uint8_t {
    fact,     // nothing
    hazard,   // it fails on some hosts, or in some calls
    feature,  // a feature that nothing asks for
    failure,  // the program fails, or silently loses the GPU
};

struct AffectedProgram {
    ProgramId id;
    std::string label;

    bool operator==(const AffectedProgram& other) const { return id == other.id; }
};

/// One cause, as a rule reports it. It has no severity: see grade.hpp.
struct Violation {
    std::string rule;
    Impact impact = Impact::failure;
    Reach reach = Reach::certain;
    Conditions conditions;
    /// A rule gives what only it knows, and `add_evidence` what follows from the programs, problems and variable.
    Evidence evidence;
    /// It is too slight to report if an unknown meets it.
    bool needs_certainty = false;
    /// It rests on the owner and mode of a file.
    bool is_of_file_modes = false;
    /// The file or folder that cannot be written to, if it is about one.
    std::string unwritable_path;
    /// What keeps it from being an error, if that is something which imgcheck could not see.
    std::optional<Unknown> lowered_by;
    /// Makes sense alone, and leaves out the conditions.
    std::string message;
    std::string library;
    /// All that it is about, if there are several.
    Strings libraries;
    /// The feature that it costs, if that is all.
    std::string feature;
    /// The package concerned, if there is one.
    std::string package;
    /// Tells two findings of one rule and library apart.
    std::string subject;
    /// The other things that it is about, such as the tools that are missing.
    Strings items;
    std::vector<AffectedProgram> affected;
    /// The loader's problems that it accounts for.
    std::vector<const Problem*> problems;
    /// "python3 → libtorch.so → libcudnn.so.9".
    std::string chain;
    Strings notes;
    std::string help;
    /// The layer, or else the variable, that brought it.
    int layer = -1;
    std::string variable;
    /// If this host is at fault and another might do: a few words for a table's cell, and the GPU if it is about one.
    std::string host_fault;
    std::string gpu;
    /// The pools in which it arises, if the image is judged on pools.
    Strings pools;

    /// In order of preference.
    Remedies remedies;

    /// The changes of the first remedy that takes no build, or null.
    const Changes* first_edits() const;
    /// That of the first remedy that has one.
    std::string command() const;
    /// Stays the same while the cause does.
    std::string key() const { return rule + " " + library + " " + subject; }
    /// It arises only when the container is not started with its own command.
    bool is_for_other_start() const {
        return std::ranges::count(conditions, Condition::Kind::when_started, &Condition::kind) > 0;
    }
};

using Violations = std::vector<Violation>;

/// A violation that was graded. Its message states its conditions.
struct Finding : Violation {
    Severity severity = Severity::error;
    /// What it would be without the policy.
    Severity own_severity = Severity::error;
    /// Why the policy ignores it, if it does.
    std::optional<std::string> ignored_because;
    /// The labels of those that are affected.
    Strings programs;
};

using Findings = std::vector<Finding>;

/// The finding in `findings` that has the same cause, or null.
auto* find_same(auto& findings, const Finding& finding) {
    return find_first(findings, [&](const Finding& known) { return known.key() == finding.key(); });
}

}  // namespace imgcheck
