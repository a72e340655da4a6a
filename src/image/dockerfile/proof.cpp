// Both files are evaluated in every scenario, for every stage, in both dialects, and where the base image is not known,
// on one that sets every variable and on one that sets none. Then each pair of results is compared.
#include "dockerfile/proof.hpp"

#include <algorithm>
#include <set>

#include "dockerfile/scenarios.hpp"
#include "dockerfile/stage_comparison.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The names that a base image may have set. An ARG with a default, or one that the edit made up, is not among them.
std::set<std::string> names_for_base(const Dockerfile& file, const Intent& intent) {
    std::set<std::string> names;
    for (std::string_view rest = file.source; !rest.empty();) {
        const std::string name(rest.begin(), std::ranges::find_if_not(rest, is_name_char));
        rest.remove_prefix(std::max<std::size_t>(name.size(), 1));
        names.insert(name);
    }
    for (const Instruction& instruction : file.instructions) {
        if (instruction.keyword != "ARG") continue;
        for (const Assignment& pair : file.assignments(instruction)) {
            if (pair.has_value) names.erase(pair.name);
        }
    }
    names.insert(intent.variables.begin(), intent.variables.end());
    return names;
}

/// The lines of a stage, and those above the first FROM, on which it depends too.
std::string text_of_stage(const Build& build, std::size_t stage) {
    std::string text;
    const Stage& own = build.stages()[stage];
    for (std::size_t at = 0; at < own.end; ++at) {
        if (at < build.stages().front().begin || at >= own.begin) {
            text += build.file().text_of(build.file().instructions[at]);
        }
    }
    return text;
}

class Proof {
public:
    Proof(const Build& original, const Build& edited, const BaseImage& base, const Intent& intent, StepPairs pairs)
        : original_(original),
          edited_(edited),
          base_(base),
          intent_(intent),
          pairs_(std::move(pairs)),
          base_names_(names_for_base(original.file(), intent)) {
        for (std::size_t stage = 0; stage < original.stages().size(); ++stage) {
            if (text_of_stage(original, stage) != text_of_stage(edited, stage)) edited_stages_.insert(stage);
        }
    }

    std::string objection(const Scenario& scenario) const {
        std::optional<Build> original;
        try {
            original = original_.with_arguments(scenario.arguments);
            const Build edited = edited_.with_arguments(scenario.arguments);
            for (std::size_t stage = 0; stage < edited.stages().size(); ++stage) {
                std::string found = stage_objection(original->for_stage(stage), edited.for_stage(stage), scenario);
                if (!found.empty()) return found;
            }
            return {};
        } catch (const Error&) {
            // Arguments that already fail the build prove nothing.
            return original ? "the build would fail" : "";
        }
    }

private:
    std::string stage_objection(const Build& original, const Build& edited, const Scenario& scenario) const {
        if (std::ranges::none_of(original.lineage(),
                                 [&](std::size_t stage) { return edited_stages_.contains(stage); })) {
            return {};
        }
        for (const Dialect dialect : {Dialect::buildkit, Dialect::classic}) {
            for (const BaseImage& base : possible_bases(original.base_image(), scenario)) {
                std::string found = compare(original.in_dialect(dialect), edited.in_dialect(dialect), base);
                if (found.empty()) continue;
                return dialect == Dialect::classic ? found + " under Buildah or Docker's classic builder" : found;
            }
        }
        return {};
    }

    std::vector<BaseImage> possible_bases(const std::string& image, const Scenario& scenario) const {
        if (base_.variables && !scenario.is_other_platform && image == original_.base_image()) return {base_};
        const auto unknown = [](const std::string& name) { return fmt::format("{}base_{}", unknown_value, name); };
        const BaseImage bare{lookup_in({{"PATH", unknown("PATH")}})};
        if (image == "scratch") return {{bare.variables, ""}};
        const BaseImage full{[this, unknown](const std::string& name) {
            return base_names_.contains(name) ? Intent::Value(unknown(name)) : std::nullopt;
        }};
        return {full, bare};
    }

    std::string compare(const Build& original, const Build& edited, const BaseImage& base) const {
        std::optional<Evaluation> old;
        try {
            old.emplace(original, base.variables);
        } catch (const Error&) {
            return {};
        }
        const Evaluation now(edited, base.variables);
        const bool is_related = contains(original_.lineage(), original.target_index()) ||
                                contains(original.lineage(), original_.target_index());
        return StageComparison{original, edited, *old, now, base.user, intent_, is_related}.difference(pairs_);
    }

    const Build& original_;
    const Build& edited_;
    const BaseImage& base_;
    const Intent& intent_;
    StepPairs pairs_;
    std::set<std::string> base_names_;
    std::set<std::size_t> edited_stages_;
};

}  // namespace

std::string unintended_change(const Build& original, const Build& edited, const BaseImage& base, const Intent& intent) {
    std::optional<StepPairs> pairs = pair_steps(original.file(), edited.file(), intent.commands);
    if (!pairs) return "another instruction would change";
    const Proof proof(original, edited, base, intent, std::move(*pairs));
    for (const Scenario& scenario : scenarios_of(original)) {
        const std::string found = proof.objection(scenario);
        if (!found.empty()) return scenario.description.empty() ? found : scenario.description + ", " + found;
    }
    return {};
}

bool is_check_step(const Instruction& instruction) {
    const Strings command = instruction.exec_form().value_or(words(instruction.arguments));
    return instruction.keyword == "RUN" && !command.empty() && base_name(command.front()) == "imgcheck" &&
           instruction.arguments.find_first_of(";&|`(<") == std::string::npos;
}

}  // namespace imgcheck
