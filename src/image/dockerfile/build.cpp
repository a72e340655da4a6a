#include "dockerfile/build.hpp"

#include <ranges>

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Builders add keywords, so only what cannot be one is refused.
void check_keyword(const Instruction& instruction) {
    if (is_variable_name(instruction.keyword)) return;
    fail("line {}: it does not start with an instruction{}", instruction.first_line,
         has(instruction.keyword, "\xc2\xa0") ? ": it has a no-break space" : "");
}

}  // namespace

VariableLookup lookup_in(Variables variables, VariableLookup fallback) {
    return [variables = std::move(variables),
            fallback = std::move(fallback)](const std::string& name) -> std::optional<std::string> {
        if (variables.contains(name)) return variables.at(name);
        return fallback ? fallback(name) : std::nullopt;
    };
}

Build::Build(Dockerfile file, Variables arguments, const std::string& target, std::string architecture)
    : file_(std::make_shared<const Dockerfile>(std::move(file))),
      arguments_(std::move(arguments)),
      architecture_(std::move(architecture)) {
    read_stages();
    Strings names;
    for (const Stage& stage : stages_) names.push_back(stage.name);
    target_ = target.empty() ? names.size() - 1
                             : static_cast<std::size_t>(std::ranges::find(names, lowercase(target)) - names.begin());
    if (target_ == names.size()) fail("it has no stage `{}`{}", target, suggestion(target, names));
}

void Build::read_stages() {
    stages_.clear();
    globals_.clear();
    for (const std::string side : {"TARGET", "BUILD"}) {
        globals_.insert({{side + "OS", "linux"},
                         {side + "ARCH", architecture_},
                         {side + "VARIANT", ""},
                         {side + "PLATFORM", "linux/" + architecture_}});
    }
    for (auto& [name, value] : globals_) {
        if (arguments_.contains(name)) value = arguments_.at(name);
    }
    for (std::size_t position = 0; const Instruction& instruction : file_->instructions) {
        check_keyword(instruction);
        for (const Assignment& pair : stages_.empty() && instruction.keyword == "ARG" ? file_->assignments(instruction)
                                                                                      : std::vector<Assignment>()) {
            if (pair.has_value) globals_[pair.name] = expand_at(instruction, pair.value, lookup_in(globals_));
            if (arguments_.contains(pair.name)) globals_[pair.name] = arguments_.at(pair.name);
        }
        if (instruction.keyword == "FROM") {
            const Strings parts = words(instruction.arguments);
            if (parts.empty()) fail("line {}: FROM names no image", instruction.first_line);
            Stage stage{parts.size() > 2 ? lowercase(parts[2]) : "",
                        expand_at(instruction, parts[0], lookup_in(globals_)),
                        {},
                        position};
            for (std::size_t i = 0; i < stages_.size(); ++i) {
                if (!stages_[i].name.empty() && stages_[i].name == lowercase(stage.base)) stage.parent = i;
            }
            stages_.push_back(std::move(stage));
        }
        ++position;
        if (!stages_.empty()) stages_.back().end = position;
    }
    if (stages_.empty()) fail("it has no FROM instruction");
}

std::string Build::expand_at(const Instruction& instruction, std::string_view text,
                             const VariableLookup& lookup) const {
    try {
        return expand(text, lookup, file_->escape).text;
    } catch (const Error& error) {
        fail("line {}: {}", instruction.first_line, error.what());
    }
}

Build Build::in_dialect(Dialect dialect) const {
    Build other = *this;
    other.dialect_ = dialect;
    return other;
}

Build Build::for_stage(std::size_t stage) const {
    Build other = *this;
    other.target_ = stage;
    return other;
}

Build Build::for_architecture(std::string architecture) const {
    Build other = *this;
    other.architecture_ = std::move(architecture);
    other.read_stages();
    return other;
}

Build Build::with_arguments(const Variables& more) const {
    Build other = *this;
    for (const auto& [name, value] : more) other.arguments_[name] = value;
    other.read_stages();
    return other;
}

Build Build::with_source(std::string source) const {
    const Build other(Dockerfile::parse(std::move(source)), arguments_, {}, architecture_);
    if (other.stages_.size() != stages_.size()) fail("the edit would change the stages");
    return other.for_stage(target_).in_dialect(dialect_);
}

std::vector<std::size_t> Build::lineage() const {
    std::vector<std::size_t> line;
    for (std::optional<std::size_t> stage = target_; stage; stage = stages_[*stage].parent) {
        line.insert(line.begin(), *stage);
    }
    return line;
}

std::vector<std::size_t> Build::instructions() const {
    std::vector<std::size_t> positions;
    for (const std::size_t stage : lineage()) {
        for (std::size_t i = stages_[stage].begin; i < stages_[stage].end; ++i) positions.push_back(i);
    }
    return positions;
}

const std::string& Build::base_image() const { return stages_[lineage().front()].base; }

bool Build::is_private(std::size_t instruction) const {
    const std::vector<std::size_t> line = lineage();
    for (const std::size_t stage : std::views::reverse(line)) {
        if (stage != target_ && std::ranges::count(stages_, std::optional(stage), &Stage::parent) > 1) return false;
        if (instruction >= stages_[stage].begin) return instruction < stages_[stage].end;
    }
    return false;
}

}  // namespace imgcheck
