#include "fix/idle_exports.hpp"

#include <algorithm>
#include <ranges>

#include "dockerfile/proof.hpp"
#include "dockerfile/quotation.hpp"
#include "dockerfile/splice.hpp"
#include "dockerfile/value_change.hpp"
#include "dockerfile/variable_editor.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

struct IdleExport {
    std::string name;
    /// With its quotes and references.
    std::string value;
    /// The names that come before it in the same command, and whose new values it does not see.
    Strings siblings;

    std::string line() const { return fmt::format("ENV {}={}", name, value); }
};

struct StepEnding {
    /// The tokens of the commands before the exports.
    Strings earlier;
    std::vector<IdleExport> exports;
};

StepEnding ending_of(const Instruction& run) {
    if (run.exec_form() || !run.heredocs.empty()) return {};
    StepEnding ending{shell_tokens(run.arguments)};
    Strings& tokens = ending.earlier;
    if (!tokens.empty() && tokens.back() == ";") tokens.pop_back();
    const auto is_pair = [](const std::string& word) { return has(word, "=") && is_variable_name(before(word, "=")); };
    // A step that succeeds has run all of its last `&&` chain. Before a `;`, such a chain may have stopped early.
    for (bool is_last_chain = true; !tokens.empty();) {
        const auto start = std::ranges::find_if(std::views::reverse(tokens), is_shell_operator).base();
        const std::string joint = start == tokens.begin() ? "" : *std::prev(start);
        const bool surely_runs = joint.empty() || joint == ";" || (joint == "&&" && is_last_chain);
        if (start == tokens.end() || *start != "export" || !std::all_of(start + 1, tokens.end(), is_pair) ||
            !surely_runs) {
            break;
        }
        std::vector<IdleExport> own;
        Strings names;
        for (auto word = start + 1; word != tokens.end(); ++word) {
            own.push_back({std::string(before(*word, "=")), std::string(after(*word, "=")), names});
            names.push_back(own.back().name);
        }
        ending.exports.insert(ending.exports.begin(), own.begin(), own.end());
        tokens.erase(joint.empty() ? start : std::prev(start), tokens.end());
        is_last_chain = is_last_chain && joint == "&&";
    }
    return ending;
}

/// The variables in a value, or nothing unless a shell and every builder read it alike.
std::optional<Strings> references_in(std::string_view value) {
    if (!consists_of(value, "/.-+=:,@% \"'${}") || (has(value, "'") && has(value, "$"))) return std::nullopt;
    if (has(value, " ") && !matches_any({"\"*\"", "'*'"}, value)) return std::nullopt;
    Strings names;
    while (has(value, "$")) {
        value = after(value, "$");
        const bool is_braced = value.starts_with('{');
        value.remove_prefix(is_braced ? 1 : 0);
        names.emplace_back(value.begin(), std::ranges::find_if_not(value, is_name_char));
        value.remove_prefix(names.back().size());
        if (!is_variable_name(names.back()) || (is_braced && !matches_any({"}*", ":[-+]*}*"}, value))) {
            return std::nullopt;
        }
    }
    return names;
}

/// One RUN step, and the ENV lines that could stand for its last exports.
class ExportStep {
public:
    ExportStep(const Build& build, std::size_t position)
        : build_(build), position_(position), run_(build.file().instructions[position]), ending_(ending_of(run_)) {}

    const StepEnding& ending() const { return ending_; }

    /// Whether an instruction of the target between two positions is an ENV or an ARG of this name.
    bool is_declared(const std::string& name, std::size_t begin, std::size_t end) const {
        return std::ranges::any_of(build_.instructions(), [&](std::size_t at) {
            const Instruction& instruction = build_.file().instructions[at];
            return at >= begin && at < end && is_one_of(instruction.keyword, {"ENV", "ARG"}) &&
                   std::ranges::count(build_.file().assignments(instruction), name, &Assignment::name) > 0;
        });
    }
    bool is_declared_later(const std::string& name) const { return is_declared(name, position_, build_.target().end); }

    /// Why this export must not become an ENV line after those of `made`, or nothing.
    std::string obstacle(const IdleExport& one, const Strings& made) const {
        static const Strings for_run_time = words(
            "PATH LD_LIBRARY_PATH PYTHONPATH CUDA_HOME CUDA_PATH CUDA_ROOT CUDNN_PATH XLA_FLAGS "
            "NVIDIA_DRIVER_CAPABILITIES");
        const std::optional<Strings> references = references_in(one.value);
        if (is_secret_name(one.name) || has(one.value, "://") ||
            std::ranges::any_of(references.value_or(Strings()), is_secret_name)) {
            return "it may be a secret";
        }
        if (!contains(for_run_time, one.name) || names_build_files(one.value)) {
            return "it may be meant for the build alone";
        }
        if (!references) return "only a shell can work out its value";
        for (const std::string& name : *references) {
            const bool is_exported =
                std::ranges::count(ending_.exports, name, &IdleExport::name) > (name == one.name ? 1 : 0);
            const bool is_known = is_exported
                                      ? (contains(made, name) || name == one.name) && !contains(one.siblings, name)
                                      : name == one.name || is_declared(name, 0, position_);
            if (!is_known || may_be_changed(name)) return fmt::format("the value that {} has there is not known", name);
        }
        return {};
    }

private:
    bool names_build_files(const std::string& value) const {
        Strings passing{"/tmp", "/run/secrets"};
        for (const std::string& option : words(join(run_.flags, ","), ",")) {
            if (matches_any({"*target=*", "*dst=*", "*destination=*"}, option)) {
                passing.emplace_back(option.substr(option.rfind('=') + 1));
            }
        }
        return std::ranges::any_of(words(value, ":\"'{}="), [&](const std::string& entry) {
            return is_stubs_directory(entry) ||
                   std::ranges::any_of(passing, [&](const std::string& folder) { return is_within(entry, folder); });
        });
    }

    /// Whether the step's shell may have another value by then than the builder gave it.
    bool may_be_changed(const std::string& name) const {
        static const Strings run_in_this_shell = words("source eval activate deactivate module ml nvm spack");
        const auto loads_profile = [&](std::size_t at) {
            const Instruction& instruction = build_.file().instructions[at];
            const Strings plain = words("*sh -c -e -ec -ex -exc -o -eo -euo -exo -euxo pipefail");
            return at < position_ && instruction.keyword == "SHELL" &&
                   !std::ranges::all_of(
                       instruction.exec_form().value_or(Strings()),
                       [&](const std::string& word) { return matches_any(plain, word); });
        };
        const Strings& tokens = ending_.earlier;
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            const bool is_sourced = tokens[i] == "." && (i == 0 || is_shell_operator(tokens[i - 1]) ||
                                                         is_one_of(tokens[i - 1], {"then", "else", "do", "{"}));
            const bool is_assigned =
                find_name(trim(tokens[i], "\"'"), name) == 0 || matches("*${" + name + "[:=]=*", tokens[i]);
            if (is_sourced || is_assigned || contains(run_in_this_shell, tokens[i])) return true;
        }
        return has(join(run_.flags, " "), name) || std::ranges::any_of(build_.instructions(), loads_profile);
    }

    const Build& build_;
    std::size_t position_;
    const Instruction& run_;
    StepEnding ending_;
};

/// The ENV lines go after the step. If the steps below would notice, they go at the end of its stage, and
/// their names into `at_end`.
VariableEdit with_exports(const Build& build, std::size_t position, const std::vector<IdleExport>& exports,
                          Strings& at_end) {
    const ExportStep step(build, position);
    Intent intent;
    Strings added;
    // A program that a later step installs may be the one that the new PATH was meant to find.
    bool may_move = true;
    bool must_move = false;
    for (const IdleExport& one : exports) {
        if (const std::string obstacle = step.obstacle(one, intent.variables); !obstacle.empty()) {
            return {build, false, obstacle};
        }
        Strings names = references_in(one.value).value_or(Strings());
        // An ARG keeps BuildKit's UndefinedVar check quiet about what the base may or may not set.
        if (contains(names, one.name) && one.name != "PATH" && !step.is_declared(one.name, 0, position)) {
            add_unique(added, "ARG " + one.name);
        }
        names.push_back(one.name);
        for (const std::string& name : names) {
            must_move = must_move || contains(at_end, name);
            may_move = may_move && one.name != "PATH" && (contains(at_end, name) || !step.is_declared_later(name));
        }
        added.push_back(one.line());
        intent.variables.push_back(one.name);
    }
    const Stage* stage = find_first(build.stages(), [&](const Stage& one) { return position < one.end; });
    std::string objection = "the order of the exports would change";
    for (const bool moves : {false, true}) {
        if (moves ? !may_move : must_move) continue;
        const Build edited = with_lines(build, moves ? stage->end - 1 : position, added);
        objection = unintended_change(build, edited, {}, intent);
        if (!objection.empty()) continue;
        if (moves) append(at_end, intent.variables);
        return {edited};
    }
    return {build, false, objection};
}

std::vector<std::size_t> run_steps(const Build& build) {
    std::vector<std::size_t> positions = build.instructions();
    std::erase_if(positions, [&](std::size_t at) {
        return build.file().instructions[at].keyword != "RUN" || !build.is_private(at);
    });
    return positions;
}

}  // namespace

bool mend_idle_exports(Build& build, Strings& notes) {
    static const Strings about_gpus{"*PATH", "CUDA*", "XLA_*", "NVIDIA_*", "LD_*"};
    const Build original = build;
    const std::vector<std::size_t> steps = run_steps(original);
    bool has_left_one = false;
    Strings at_end;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const ExportStep step(original, steps[index]);
        std::vector<IdleExport> exports = step.ending().exports;
        std::erase_if(exports, [&](const IdleExport& one) { return !matches_any(about_gpus, one.name); });
        const bool is_whole_step = step.ending().earlier.empty() && exports.size() == step.ending().exports.size();
        std::erase_if(exports,
                      [&](const IdleExport& one) { return !is_whole_step && step.is_declared_later(one.name); });
        if (exports.empty()) continue;
        // Steps above this one may have gone, and none below it has.
        const std::size_t position = *(run_steps(build).end() - static_cast<std::ptrdiff_t>(steps.size() - index));
        const VariableEdit edit = with_exports(build, position, exports, at_end);
        const std::string start = fmt::format("line {}: `export` lasts only for its own step",
                                              original.file().instructions[steps[index]].first_line);
        Strings wanted;
        for (const IdleExport& one : exports) wanted.push_back(quote_instruction(one.line()));
        if (!edit.objection.empty()) {
            notes.push_back(fmt::format("{}; the image would need {}, which was not added because {}", start,
                                        code_listing(wanted), edit.objection));
            has_left_one = true;
            continue;
        }
        notes.push_back(fmt::format("{}, so an ENV line now sets {}", start, exports.front().name));
        build = edit.build;
        if (is_whole_step) {
            build = build.with_source(replace_instruction(build.file(), build.file().instructions[position], {}));
        }
    }
    return has_left_one;
}

}  // namespace imgcheck
