#include "dockerfile/scenarios.hpp"

#include <set>

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

bool names_platform(std::string_view argument) {
    return is_one_of(argument, {"TARGETARCH", "TARGETPLATFORM", "TARGETVARIANT", "BUILDARCH", "BUILDPLATFORM"});
}

/// The arguments that can reach a variable, the user or a base image.
Strings deciding_arguments(const Build& build) {
    std::set<std::string> declared;
    std::string values;
    for (const auto& [name, value] : build.globals()) declared.insert(name);
    for (const Instruction& instruction : build.file().instructions) {
        if (is_one_of(instruction.keyword, {"FROM", "ARG", "ENV", "USER"})) values += instruction.arguments + " ";
        if (instruction.keyword != "ARG") continue;
        for (const Assignment& pair : build.file().assignments(instruction)) declared.insert(pair.name);
    }
    Strings names;
    for (const std::string& name : declared) {
        const bool is_used = has(values, "$" + name) || has(values, "${" + name);
        if (is_used || (names_platform(name) && has(build.file().source, name))) names.push_back(name);
    }
    return names;
}

/// The values with which some FROM names a stage.
Strings stage_selectors(const Build& build, const std::string& argument) {
    Strings values;
    try {
        const Build open = build.with_arguments({{argument, unknown_value}});
        for (const Stage& child : open.stages()) {
            if (!has(child.base, unknown_value)) continue;
            const std::string start = lowercase(before(child.base, unknown_value));
            const std::string end = lowercase(after(child.base, unknown_value));
            for (const Stage& stage : open.stages()) {
                const std::string& name = stage.name;
                if (name.size() > start.size() + end.size() && name.starts_with(start) && name.ends_with(end)) {
                    add_unique(values, name.substr(start.size(), name.size() - start.size() - end.size()));
                }
            }
        }
    } catch (const Error&) {
        return {};  // a pattern operator made the value one that the file refuses
    }
    return values;
}

}  // namespace

std::vector<Scenario> scenarios_of(const Build& build) {
    std::vector<Scenario> scenarios(1);
    Scenario all_unknown{"with other build arguments"};
    Scenario all_empty{"with empty build arguments"};
    for (const std::string& name : deciding_arguments(build)) {
        const bool is_platform = names_platform(name);
        for (const std::string& value : stage_selectors(build, name)) {
            scenarios.push_back({fmt::format("with {}={}", name, value), {{name, value}}, is_platform});
        }
        scenarios.push_back({"with another value of " + name, {{name, unknown_value + name}}, is_platform});
        if (is_platform) continue;
        scenarios.push_back({fmt::format("with {} empty", name), {{name, ""}}});
        all_unknown.arguments[name] = unknown_value + name;
        all_empty.arguments[name] = "";
    }
    if (all_unknown.arguments.size() > 1) append(scenarios, {all_unknown, all_empty});
    return scenarios;
}

}  // namespace imgcheck
