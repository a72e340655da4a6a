#include "dockerfile/evaluation.hpp"

#include "support/error.hpp"

namespace imgcheck {
namespace {

/// A user that needs a build argument which was not given is no reason to refuse the file.
std::string user_of(const Instruction& instruction, const VariableLookup& scope, char escape) {
    try {
        return expand(instruction.arguments, scope, escape).text;
    } catch (const Error&) {
        return unknown_value + instruction.arguments;
    }
}

}  // namespace

Evaluation::Evaluation(const Build& build, VariableLookup base) : base_(std::move(base)) {
    for (const std::size_t position : build.instructions()) {
        const Instruction& instruction = build.file().instructions[position];
        // All the pairs of one instruction see the values from before it.
        const VariableLookup scope = scope_at(position);
        if (instruction.keyword == "ENV") {
            for (const Assignment& pair : build.file().assignments(instruction)) {
                bindings_.push_back({position, pair, build.expand_at(instruction, pair.value, scope)});
                seen_[pair.name][position] = environment_[pair.name] = bindings_.back().value;
            }
        } else if (instruction.keyword == "ARG") {
            for (const Assignment& pair : build.file().assignments(instruction)) {
                declare(build, position, pair);
            }
        } else if (instruction.keyword == "USER") {
            users_[position] = user_of(instruction, scope, build.file().escape);
        } else if (instruction.keyword == "FROM" && build.dialect() == Dialect::classic) {
            for (auto& [name, values] : seen_) values[position] = in_image(name);
        }
    }
}

void Evaluation::declare(const Build& build, std::size_t position, const Assignment& pair) {
    if (build.dialect() == Dialect::classic && in_image(pair.name)) return;
    if (build.arguments().contains(pair.name)) {
        seen_[pair.name][position] = build.arguments().at(pair.name);
    } else if (pair.has_value) {
        const std::string value = build.expand_at(build.file().instructions[position], pair.value, scope_at(position));
        seen_[pair.name][position] = value;
    } else if (build.globals().contains(pair.name)) {
        seen_[pair.name][position] = build.globals().at(pair.name);
    }
}

std::optional<std::string> Evaluation::in_image(const std::string& name) const {
    return environment_.contains(name) ? environment_.at(name) : base_(name);
}

Strings Evaluation::names() const {
    Strings all;
    for (const auto& [name, values] : seen_) all.push_back(name);
    return all;
}

std::optional<std::string> Evaluation::seen_at(std::size_t position, const std::string& name) const {
    const auto values = seen_.find(name);
    if (values == seen_.end() || values->second.begin()->first >= position) return base_(name);
    return std::prev(values->second.lower_bound(position))->second;
}

VariableLookup Evaluation::scope_at(std::size_t position) const {
    return [this, position](const std::string& name) { return seen_at(position, name); };
}

std::optional<std::string> Evaluation::user_at(std::size_t position) const {
    const auto next = users_.lower_bound(position);
    return next == users_.begin() ? std::nullopt : std::prev(next)->second;
}

}  // namespace imgcheck
