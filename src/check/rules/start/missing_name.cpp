#include "rules/start/imports.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_name_explanation = R"(
Code that the command always runs takes a name from a module that does not have it. Usually one package was pinned
while a dependency moved on and dropped the name, so the same Dockerfile worked last year. `pip check` does not see this,
since the requirement has no upper bound.

Pin the dependency to a release of that time, or upgrade the package that uses it. A lock file keeps it from happening
again. The names of a compiled module, or of one that computes them, are never reported.
)";

/// A description may know of names that a package makes up on demand.
bool is_computed(const Container& container, const ImportedModule& source, const std::string& name) {
    return std::ranges::any_of(container.settings.descriptions->all(), [&](const Description& description) {
        return description.module == before(source.name, ".") && matches_any(description.imports.computed_names, name);
    });
}

Violations check_missing_name(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const PythonCommand& command : container.python_commands) {
        for (const ImportFault& fault : command.imports->faults) {
            if (fault.source < 0) continue;
            const ImportedModule& user = command.imports->at(fault.user);
            const ImportedModule& source = command.imports->at(fault.source);
            std::optional<Violation> violation = violation_for(container, command, fault);
            if (!violation || is_computed(container, source, fault.name)) continue;
            const Distribution* wheel = wheel_of(container, source);
            const std::string deed = fault.kind == ImportFault::Kind::attribute
                                         ? fmt::format("uses `{}.{}`", source.name, fault.name)
                                         : fmt::format("imports `{}` from {}", fault.name, source.name);
            const std::string holder = wheel ? wheel->title() : source.path;
            violation->message =
                fmt::format("{} {}, and {} has no such name", owner_title(container, user), deed, holder);
            // Once a dependency has moved on, each of its names that is gone has the same cause.
            const Distribution* user_wheel = wheel_of(container, user);
            violation->subject =
                fmt::format("{} {}", user_wheel ? user_wheel->name : user.name, wheel ? wheel->name : source.name);
            const std::string whole = source.name + "." + fault.name;
            if (Violation* known =
                    find_first(violations, [&](const Violation& one) { return one.subject == violation->subject; })) {
                add_unique(known->items, whole);
                continue;
            }
            violation->items = {whole};
            violation->evidence.read.push_back(source.path);
            violation->evidence.absent = {join_path(dir_name(source.path), fault.name + ".py")};
            if (base_name(source.path) != "__init__.py") violation->evidence.absent.clear();
            violation->evidence.module = source.name;
            violation->evidence.searches = {"PYTHONPATH", module_search_path};
            explain_versions(container, command.python, user_wheel, wheel, *violation);
            violations.push_back(std::move(*violation));
        }
    }
    for (Violation& violation : violations) {
        if (violation.items.size() > 1) {
            violation.notes.push_back("it also needs " +
                                      code_listing({violation.items.begin() + 1, violation.items.end()}));
        }
    }
    return violations;
}

}  // namespace

Rule missing_name_rule() {
    return {"missing-name",
            "the command uses a name that a Python module does not have",
            missing_name_explanation,
            {"cannot import name", "module '*' has no attribute", "module * has no attribute",
             "was removed in the NumPy 2.0 release"},
            check_missing_name};
}

}  // namespace imgcheck
