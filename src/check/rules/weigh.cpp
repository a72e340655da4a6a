// An unknown meets a violation if it comes no later, and
//
// - may write a file that was absent, or with `changes` one that was read and is no newer than it;
// - may change the mode of a file that was closed to the user;
// - may supply the Python module; or
// - may set a variable that would undo the violation. If it can only add or drop certain directories, one of those
//   must hold what is looked for. For something that is nowhere in the image, another unknown must bring it.
#include "rules/weigh.hpp"

#include "rules/grade.hpp"
#include "rules/wording.hpp"
#include "shell/marks.hpp"

namespace imgcheck {
namespace {

using Names = std::span<const std::string>;

/// Whether `path` may be, or lie beneath, what a pattern stands for. With `or_above`, it may also lie above that.
bool reaches(Names pattern, Names path, bool or_above) {
    if (pattern.empty() || path.empty()) return pattern.empty() || or_above;
    const std::string& first = pattern.front();
    if (first == unknown_text) {
        // Trying each split for every such part would take exponential time, so the last name decides.
        return pattern.back() == unknown_text || std::ranges::any_of(path, [&](const std::string& name) {
                   return reaches(pattern.last(1), {&name, 1}, false);
               });
    }
    const bool fits =
        first == path.front() || matches_pattern(replace_all(first, unknown_text, "*"), path.front()) != Answer::no;
    return fits && reaches(pattern.subspan(1), path.subspan(1), or_above);
}

class Scale {
public:
    Scale(const Container& container, const Unknowns& unknowns) : container_(container) {
        for (const Unknown& unknown : unknowns) {
            if (unknown.effect == Unknown::Effect::none && !unknown.changes_modes) continue;
            Scope& scope = (unknown.changes_modes ? of_modes_ : scopes_).emplace_back(Scope{&unknown});
            for (const std::string& path : unknown.paths) append(scope.paths, spellings_of(path));
        }
    }

    std::optional<Unknown> unknown_meeting(const Evidence& evidence) const {
        for (const Scope& scope : of_modes_) {
            if (scope.writes(spellings_of(evidence.guarded), false)) return *scope.unknown;
        }
        std::vector<const Scope*> earlier;
        for (const Scope& scope : scopes_) {
            const Moment& moment = scope.unknown->moment;
            const auto is_spared = [&](const std::string& name) {
                return matches_any(scope.unknown->spared_libraries, name);
            };
            if (!evidence.names.empty() && std::ranges::all_of(evidence.names, is_spared)) continue;
            if (moment <= evidence.moment &&
                (!scope.unknown->is_within_process || moment.step == evidence.moment.step)) {
                earlier.push_back(&scope);
            }
        }
        const Paths absent = earlier.empty() ? Paths() : spellings_of(evidence.absent);
        for (const Scope* scope : earlier) {
            const bool supplies_module =
                !evidence.module.empty() && matches_any(scope->unknown->modules, evidence.module);
            if (supplies_module || scope->writes(absent, true) || changes_any(*scope, evidence.read)) {
                return *scope->unknown;
            }
        }
        for (const Scope* scope : earlier) {
            if (steers(*scope, evidence, earlier)) return *scope->unknown;
        }
        const Circumstances& circumstances = container_.settings.circumstances;
        const auto is_there = [&](const Mount& mount) { return is_within(evidence.mount_point, mount.target); };
        if (evidence.mount_point.empty() || circumstances.has_all_mounts ||
            std::ranges::any_of(circumstances.read_mounts, is_there)) {
            return std::nullopt;
        }
        return Unknown{.effect = Unknown::Effect::adds,
                       .unless = "a mount supplies " + evidence.mount_point,
                       .settled_by = "give the mounts with `--mount SOURCE:PATH` or `--deployment`"};
    }

private:
    /// Each as its names.
    using Paths = std::vector<Strings>;

    struct Scope {
        const Unknown* unknown;
        Paths paths;

        bool writes(const Paths& others, bool or_within) const {
            return std::ranges::any_of(paths, [&](const Strings& own) {
                return std::ranges::any_of(others,
                                           [&](const Strings& other) { return reaches(own, other, or_within); });
            });
        }
    };

    /// As it is written, and with its links followed.
    Paths spellings_of(const std::string& path) const {
        if (!path.starts_with('/')) return {};
        Paths paths{words(fold_path(path), "/")};
        add_unique(paths, words(container_.tree.settled_path(path), "/"));
        return paths;
    }

    Paths spellings_of(const Strings& paths) const {
        Paths all;
        for (const std::string& path : paths) append(all, spellings_of(path));
        return all;
    }

    bool changes_any(const Scope& scope, const Strings& read) const {
        if (scope.unknown->effect != Unknown::Effect::changes) return false;
        return std::ranges::any_of(read, [&](const std::string& path) {
            return scope.writes(spellings_of(path), false) && newest_layer_of(path) <= scope.unknown->moment.layer;
        });
    }

    int newest_layer_of(const std::string& path) const {
        const Node* node = container_.tree.find(path).node;
        if (!node) return -1;
        int layer = node->layer;
        for (const auto& [name, child] : node->children) layer = std::max(layer, child->is_file() ? child->layer : -1);
        return layer;
    }

    bool steers(const Scope& scope, const Evidence& evidence, const std::vector<const Scope*>& earlier) const {
        const Unknown& unknown = *scope.unknown;
        const auto may_set = [&](const std::string& name) {
            return matches_any(unknown.variables, name) && !contains(unknown.spared_variables, name);
        };
        const bool sets_variable = std::ranges::any_of(evidence.variables, may_set);
        // That it may set any variable is too little reason to look into every mount.
        const bool sets_search = std::ranges::any_of(evidence.searches, [&](const std::string& name) {
            return name.starts_with('/') ? scope.writes(spellings_of(name), false) : contains(unknown.variables, name);
        });
        if (!sets_variable && !sets_search) return false;
        if (unknown.directories.empty() || evidence.names.empty()) {
            return sets_variable || std::ranges::any_of(earlier, [&](const Scope* other) {
                       return other != &scope && may_bring(*other, evidence.names);
                   });
        }
        Strings places;
        for (const std::string& directory : unknown.directories) {
            for (const std::string& name : evidence.names) places.push_back(join_path(directory, name));
        }
        const Paths spelled = spellings_of(places);
        return std::ranges::any_of(places, [&](const std::string& place) { return container_.tree.exists(place); }) ||
               std::ranges::any_of(earlier, [&](const Scope* other) { return other->writes(spelled, true); });
    }

    /// Whether it may put such a file somewhere: it writes one of that name, or into a whole directory.
    bool may_bring(const Scope& scope, const Strings& names) const {
        return std::ranges::any_of(scope.unknown->paths, [&](const std::string& path) {
            const bool is_directory = container_.tree.is_directory(path) ||
                                      (!scope.unknown->is_routine && !container_.tree.exists(path)) ||
                                      contains(container_.image.mounts, path);
            return is_directory || contains(names, base_name(path));
        });
    }

    const Container& container_;
    std::vector<Scope> scopes_;
    std::vector<Scope> of_modes_;
};

/// Some conditions are about the start itself, and not about what a program chooses to do.
std::optional<Unknown> unknown_among(const Violation& violation) {
    if (violation.impact != Impact::failure || violation.conditions.size() != 1) return std::nullopt;
    const auto& [kind, subject] = violation.conditions.front();
    if (kind == Condition::Kind::if_branch_runs) {
        return Unknown{.unless = fmt::format("{} takes another way", subject), .settled_by = run_the_script};
    }
    if (kind != Condition::Kind::unless_started) return std::nullopt;
    return Unknown{.unless = "the container is started " + subject,
                   .settled_by = "give the command with `--entrypoint`"};
}

}  // namespace

void weigh(const Container& container, const Unknowns& unknowns, Violations& violations) {
    if (violations.empty()) return;
    const Scale scale(container, unknowns);
    std::erase_if(violations,
                  [&](const Violation& one) { return one.needs_certainty && scale.unknown_meeting(one.evidence); });
    for (Violation& violation : violations) {
        if (severity_of(violation) != Severity::error) {
            if (!violation.lowered_by) violation.lowered_by = unknown_among(violation);
            continue;
        }
        violation.lowered_by = scale.unknown_meeting(violation.evidence);
        if (violation.lowered_by) {
            violation.conditions.push_back({Condition::Kind::unless_described, violation.lowered_by->unless});
        }
    }
}

}  // namespace imgcheck
