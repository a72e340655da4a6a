#include "fix/provenance.hpp"

#include <limits>
#include <ranges>

#include "dockerfile/evaluation.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Builders rewrite COPY and ADD beyond recognition, so for those the keyword has to do.
bool is_recorded_as(const Instruction& instruction, const std::string& recorded) {
    if (before(recorded, " ") != instruction.keyword) return false;
    if (instruction.keyword != "RUN") return true;
    const std::optional<Strings> exec = instruction.exec_form();
    const std::string command = join(words(exec ? join(*exec, " ") : instruction.arguments), " ");
    return !instruction.heredocs.empty() || has(recorded, command.substr(0, 200)) || recorded.ends_with("…");
}

bool makes_files(const Instruction& instruction) { return is_one_of(instruction.keyword, {"RUN", "COPY", "ADD"}); }

/// For each of the history's last steps, the instruction that it records, as far back as the two agree.
std::map<std::size_t, std::size_t> align_history(const Build& build, const Image& image) {
    std::map<std::size_t, std::size_t> aligned;
    std::size_t step = image.history.size();
    const std::vector<std::size_t> positions = build.instructions();
    for (const std::size_t position : std::views::reverse(positions)) {
        const Instruction& instruction = build.file().instructions[position];
        std::size_t earlier = makes_files(instruction) ? step : 0;
        while (earlier > 0 && !is_recorded_as(instruction, image.history[earlier - 1].private_text)) --earlier;
        if (earlier > 0) aligned[step = earlier - 1] = position;
    }
    return aligned;
}

/// What the history shows each variable to have been, oldest first. The user is under the empty name.
using RecordedValues = std::map<std::string, Strings>;

/// Buildah records references as they were written. One to a variable that the history does not show stays so.
std::string resolved(std::string_view value, const RecordedValues& earlier) {
    try {
        const VariableLookup lookup = [&](const std::string& name) {
            return earlier.contains(name) ? earlier.at(name).back() : "$" + name;
        };
        return has(value, "$") ? expand(value, lookup, '\\').text : std::string(trim(value, "\""));
    } catch (const Error&) {
        return std::string(value);
    }
}

RecordedValues recorded_values(const Image& image) {
    RecordedValues values;
    for (const HistoryStep& step : image.history) {
        const std::string_view rest = after(step.private_text, " ");
        if (step.private_text.starts_with("USER ")) values[""].emplace_back(rest);
        if (!step.private_text.starts_with("ENV ")) continue;
        const std::string_view first = before(rest, " ");
        for (const std::string& pair :
             has(first, "=") ? words(rest) : Strings{fmt::format("{}={}", first, after(rest, " "))}) {
            if (!has(pair, "=") || pair.starts_with('=')) continue;
            const std::string value = resolved(after(pair, "="), values);
            values[std::string(before(pair, "="))].push_back(value);
        }
    }
    return values;
}

std::map<std::string, std::size_t> times_set(const Build& build) {
    std::map<std::string, std::size_t> times;
    for (const std::size_t position : build.instructions()) {
        const Instruction& instruction = build.file().instructions[position];
        if (instruction.keyword != "ENV") continue;
        for (const Assignment& pair : build.file().assignments(instruction)) ++times[pair.name];
    }
    return times;
}

/// What the Dockerfile never sets is the base's still. For the rest, the history may say what it was before.
Variables recorded_base(const Build& build, const Image& image) {
    Variables known(image.environment.variables().begin(), image.environment.variables().end());
    RecordedValues recorded = recorded_values(image);
    for (const auto& [name, times] : times_set(build)) {
        const Strings& values = recorded[name];
        known.erase(name);
        if (values.size() > times) known[name] = values[values.size() - times - 1];
    }
    return known;
}

bool gives(const Build& build, const Variables& base, const std::string& name,
           const std::optional<std::string>& value) {
    const std::optional<std::string> result = Evaluation(build, lookup_in(base)).in_image(name);
    return result == value || (name == library_path && result.value_or("") == value.value_or(""));
}

/// The text that makes `shape` equal to `value` when it stands for each unknown in it.
std::optional<std::string> solve_for_unknown(const std::string& shape, const std::string& value) {
    const auto times = static_cast<std::size_t>(std::ranges::count(shape, *unknown_value));
    const std::string_view start = before(shape, unknown_value);
    if (times == 0 || value.size() + times < shape.size() || !value.starts_with(start)) return std::nullopt;
    std::string text = value.substr(start.size(), (value.size() + times - shape.size()) / times);
    return replace_all(shape, unknown_value, text) == value ? std::optional(std::move(text)) : std::nullopt;
}

/// How well a stage explains the image: what agrees, less twice what does not.
int agreement(const Build& build, const Image& image) {
    const std::vector<std::size_t> positions = build.instructions();
    const auto steps =
        std::ranges::count_if(positions, [&](std::size_t at) { return makes_files(build.file().instructions[at]); });
    const auto aligned = std::ssize(align_history(build, image));
    auto score = static_cast<int>(aligned - 2 * (steps - aligned));
    Variables base = recorded_base(build, image);
    const Evaluation as_recorded(build, lookup_in(base));
    for (const auto& [name, value] : as_recorded.environment()) {
        if (!base.contains(name) || has(base.at(name), "$")) base[name] = unknown_value;
    }
    const Evaluation shapes(build, lookup_in(base));
    for (const auto& [name, value] : as_recorded.environment()) {
        const std::string& real = image.environment.get(name);
        const bool agrees = value == real || solve_for_unknown(shapes.environment().at(name), real);
        score += image.environment.is_set(name) && agrees ? 1 : -2;
    }
    return score;
}

/// The stage and the dialect that explain the image best. `build` has those to take when in doubt.
Build best_fit(const Build& build, const Image& image, bool may_change_stage) {
    const auto scored = [&](const Build& one) {
        try {
            return std::pair(agreement(one, image), one);
        } catch (const Error&) {
            return std::pair(std::numeric_limits<int>::min(), one);  // it needs an argument that it does not get
        }
    };
    const auto in_best_dialect = [&](const Build& one) {
        const std::pair usual = scored(one);
        const std::pair classic = scored(one.in_dialect(Dialect::classic));
        return classic.first > usual.first ? classic : usual;
    };
    std::pair best = in_best_dialect(build);
    best.first = std::max(best.first, 0);
    for (std::size_t stage = may_change_stage && !image.history.empty() ? build.stages().size() - 1 : 0; stage-- > 0;) {
        std::pair other = in_best_dialect(build.for_stage(stage));
        if (other.first > best.first) best = std::move(other);
    }
    return best.second;
}

}  // namespace

std::string default_dockerfile(const std::string& directory) {
    for (const char* name : {"Dockerfile", "Containerfile"}) {
        if (path_exists(join_path(directory, name))) return directory == "." ? name : join_path(directory, name);
    }
    return {};
}

Build open_build(const DockerfileChoice& choice, const Image* image) {
    std::string source = choice.text.empty() ? read_file(choice.path) : choice.text;
    try {
        const Build last(Dockerfile::parse(std::move(source)), choice.arguments, choice.target,
                         image && !image->architecture.empty() ? image->architecture : "amd64");
        return image ? best_fit(last, *image, choice.target.empty()) : last;
    } catch (const Error& error) {
        fail("{}: {}", choice.path, error.what());
    }
}

std::optional<VariableLookup> base_that_gives(const Build& build, const Image& image, const std::string& name,
                                              const std::optional<std::string>& value) {
    Variables base = recorded_base(build, image);
    if (gives(build, base, name, value)) return lookup_in(base);
    if (!value || !times_set(build).contains(name) || (base.contains(name) && !has(base.at(name), "$"))) {
        return std::nullopt;
    }
    base[name] = unknown_value;
    const std::optional<std::string> inherited =
        solve_for_unknown(Evaluation(build, lookup_in(base)).environment().at(name), *value);
    base[name] = inherited.value_or("");
    return inherited && gives(build, base, name, value) ? std::optional(lookup_in(base)) : std::nullopt;
}

bool has_been_edited_to(const Build& build, const Image& image, const std::string& name,
                        const std::optional<std::string>& value) {
    Variables base = recorded_base(build, image);
    const Environment& real = image.environment;
    if (gives(build, base, name, real.is_set(name) ? std::optional(real.get(name)) : std::nullopt)) return false;
    // The edit may have added or removed lines, so any of the recorded values may be the base's.
    const Strings recorded = recorded_values(image)[name];
    if (recorded.empty() || recorded.back() != real.get(name) || has(join(recorded, ""), "$")) return false;
    return std::ranges::any_of(recorded, [&](const std::string& inherited) {
        base[name] = inherited;
        return gives(build, base, name, value);
    });
}

BaseImage base_of(const Build& build, const Image& image) {
    const auto times = static_cast<std::size_t>(std::ranges::count_if(
        build.instructions(), [&](std::size_t at) { return build.file().instructions[at].keyword == "USER"; }));
    const Strings users = recorded_values(image)[""];
    // A history with no USER does not show root: it may be squashed, or from a tool that records none.
    std::string user = build.base_image() == "scratch" ? "" : unknown_value;
    if (times == 0) user = image.user;
    if (times > 0 && users.size() > times) user = users[users.size() - times - 1];
    return {lookup_in(recorded_base(build, image)), has(user, "$") ? unknown_value : user};
}

std::optional<std::size_t> instruction_of_layer(const Build& build, const Image& image, int layer) {
    for (const auto& [step, position] : align_history(build, image)) {
        if (layer >= 0 && image.history[step].layer == layer) return position;
    }
    return std::nullopt;
}

const Instruction& instruction_for(const Build& build, const Image& image, const Finding& finding) {
    std::size_t position = instruction_of_layer(build, image, finding.layer).value_or(build.instructions().front());
    const Evaluation evaluation(build, [](const std::string&) { return unknown_value; });
    for (const Binding& binding : evaluation.bindings()) {
        if (binding.assignment.name == finding.variable) position = binding.instruction;
    }
    return build.file().instructions[position];
}

}  // namespace imgcheck
