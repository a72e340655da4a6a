#include "fix/independent_cures.hpp"

#include <set>
#include <span>

#include "fix/bystanders.hpp"
#include "fix/regression.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using FindingGroup = std::span<const Finding* const>;

constexpr std::size_t smallest_group = 4;
/// Enough to single out one or two cures that do harm among thousands.
constexpr std::size_t most_parts = 31;

bool only_extends_path(const ImageVariant& variant, const Changes& edits) {
    const Strings entries = variant.environment.entries(library_path);
    return !edits.empty() && std::ranges::all_of(edits, [&](const Change& edit) {
        return edit.kind == Change::Kind::append && edit.name == library_path && is_permitted(variant, edit) &&
               !contains(entries, edit.value);
    });
}

/// The names that the loader could find through these edits.
std::set<std::string> names_supplied_by(const FileTree& tree, const Changes& edits) {
    std::set<std::string> names;
    for (const Change& edit : edits) {
        if (edit.kind == Change::Kind::link) names.insert(edit.name);
        const Node* directory = tree.find(edit.value).node;
        if (!directory) continue;
        for (const auto& [name, child] : directory->children) {
            if (child->elf() || child->is_symlink() || has(name, ".so") || name == "glibc-hwcaps") names.insert(name);
        }
    }
    return names;
}

/// The names that the cures of more than one finding supply.
std::set<std::string> contested_names(const FileTree& tree, FindingGroup group) {
    std::set<std::string> supplied;
    std::set<std::string> contested;
    for (const Finding* finding : group) {
        for (const std::string& name : names_supplied_by(tree, *finding->first_edits())) {
            if (!supplied.insert(name).second) contested.insert(name);
        }
    }
    return contested;
}

std::vector<const Finding*> without_rivals(const ImageVariant& variant, const std::vector<const Finding*>& wanted) {
    std::set<std::string> lacked{"glibc-hwcaps"};
    std::map<std::string, std::size_t> findings_of;
    for (const Finding* finding : wanted) {
        lacked.insert(finding->library);
        lacked.insert(finding->libraries.begin(), finding->libraries.end());
        for (const AffectedProgram& program : finding->affected) ++findings_of[program.label];
    }
    const std::set<std::string> contested = contested_names(variant.tree, wanted);
    std::vector<const Finding*> alone;
    for (const Finding* finding : wanted) {
        const Changes& edits = *finding->first_edits();
        if (only_extends_path(variant, edits) && !finding->is_for_other_start() &&
            std::ranges::none_of(
                names_supplied_by(variant.tree, edits),
                [&](const std::string& name) { return contested.contains(name) && lacked.contains(name); }) &&
            std::ranges::all_of(finding->affected,
                                [&](const AffectedProgram& program) { return findings_of.at(program.label) == 1; })) {
            alone.push_back(finding);
        }
    }
    return alone;
}

bool serves_only_own_programs(const Container& container, FindingGroup group) {
    std::map<std::string, const Finding*> added_for;
    for (const Finding* finding : group) {
        for (const Change& edit : *finding->first_edits()) added_for[edit.value] = finding;
    }
    const std::set<std::string> contested = contested_names(container.tree, group);
    return std::ranges::all_of(container.runs, [&](const Run& run) {
        return std::ranges::all_of(run.resolution.objects, [&](const LoadedObject& object) {
            const auto cure = added_for.find(dir_name(object.path));
            return object.route.via != Via::environment || cure == added_for.end() ||
                   (contains(cure->second->affected, AffectedProgram{run.program.id()}) &&
                    !contested.contains(base_name(object.path)));
        });
    });
}

IndependentCures simulate_together(const ImageVariant& variant, FindingGroup group) {
    IndependentCures cures{.findings = {group.begin(), group.end()}};
    for (const Finding* finding : group) append(cures.edits, *finding->first_edits());
    cures.analysis = analyze(with_edits(variant, cures.edits));
    return cures;
}

/// Those that are gone, and left no new fault in their own programs.
std::vector<const Finding*> cured_among(const IndependentCures& cures, const Analysis& before) {
    const std::vector<const Finding*> cleared = cleared_findings(before.findings, cures.analysis.findings);
    std::set<std::string> troubled;
    for (const Finding* added : cleared_findings(cures.analysis.findings, before.findings)) {
        if (added->severity == Severity::note) continue;
        for (const AffectedProgram& program : added->affected) troubled.insert(program.label);
    }
    std::vector<const Finding*> cured = cures.findings;
    std::erase_if(cured, [&](const Finding* finding) {
        const auto is_troubled = [&](const AffectedProgram& program) { return troubled.contains(program.label); };
        return !contains(cleared, finding) || std::ranges::any_of(finding->affected, is_troubled);
    });
    return cured;
}

bool all_hold(const IndependentCures& cures, const Analysis& before) {
    const Analysis& after = cures.analysis;
    return cured_among(cures, before).size() == cures.findings.size() &&
           !first_regression(before.findings, after.findings) &&
           serves_only_own_programs(*after.container, cures.findings) &&
           side_effects(*before.container, *after.container).changes == 0;
}

std::vector<FindingGroup> halves_of(FindingGroup group) {
    return {group.first(group.size() / 2), group.subspan(group.size() / 2)};
}

/// The parts of a failed group that hold, found by halving those that do not.
std::vector<const Finding*> sound_parts(const ImageVariant& variant, const Analysis& before, FindingGroup group) {
    std::vector<const Finding*> sound;
    std::vector<FindingGroup> parts = halves_of(group);
    for (std::size_t next = 0; next < std::min(parts.size(), most_parts); ++next) {
        const FindingGroup part = parts[next];
        if (part.size() < smallest_group) continue;
        if (all_hold(simulate_together(variant, part), before)) {
            sound.insert(sound.end(), part.begin(), part.end());
        } else {
            append(parts, halves_of(part));
        }
    }
    std::ranges::sort(sound);
    return sound;
}

}  // namespace

std::optional<IndependentCures> find_independent_cures(const ImageVariant& variant, const Analysis& analysis,
                                                       const std::vector<const Finding*>& wanted) {
    if (wanted.size() < smallest_group) return std::nullopt;
    const std::vector<const Finding*> group = without_rivals(variant, wanted);
    if (group.size() < smallest_group) return std::nullopt;
    IndependentCures cures = simulate_together(variant, group);
    if (all_hold(cures, analysis)) return cures;
    const std::vector<const Finding*> cured = cured_among(cures, analysis);
    if (cured.size() < smallest_group) return std::nullopt;
    if (cured.size() < group.size()) {
        cures = simulate_together(variant, cured);
        if (all_hold(cures, analysis)) return cures;
    }
    const std::vector<const Finding*> sound = sound_parts(variant, analysis, cured);
    if (sound.empty()) return std::nullopt;
    cures = simulate_together(variant, sound);
    return all_hold(cures, analysis) ? std::optional(std::move(cures)) : std::nullopt;
}

}  // namespace imgcheck
