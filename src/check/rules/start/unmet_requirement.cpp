#include <set>

#include "packages/python_version.hpp"
#include "rules/advice.hpp"
#include "rules/start/imports.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view unmet_requirement_explanation = R"(
A package that the command always imports requires another, which is absent or of a version that it does not accept. It
imports that one only in a function or behind a guard, so the program may start and fail later.

Install what it requires. A requirement that no import leads to is not reported; `pip check` lists those.
)";

class RequirementCheck {
public:
    RequirementCheck(const Container& container, const PythonCommand& command)
        : container_(container), command_(command) {}

    /// `other` is null if the module is absent.
    void add(int importer, const std::string& module, const Distribution* other, Violations& violations) const {
        const ImportedModule* user = importer < 0 ? nullptr : &command_.imports->at(importer);
        const Distribution* wheel = user && user->is_certain ? wheel_of(container_, *user) : nullptr;
        const std::string name = other ? other->name : project_name(module);
        const Requirement* declared = wheel ? requirement_on(container_, command_.python, *wheel, name) : nullptr;
        // A vendored package finds its dependencies in its own way.
        if (!declared || !contains(command_.python.search_path, wheel->root)) return;
        if (other ? specifier_accepts(declared->specifier, other->version)
                  : container_.inventory.packages.find(command_.python.search_path, name) != nullptr) {
            return;
        }
        Violation violation{
            .reach = Reach::possible,
            .conditions = {{Condition::Kind::if_imported, module}},
            .message = fmt::format("{} requires `{}` and {}, so it may fail", wheel->title(), declared->text(),
                                   other ? fmt::format("{} is installed", other->version) : "that is not installed"),
            .package = name,
            .subject = wheel->name + " " + name,
            .chain = join(command_.imports->route(importer), " → ") + " → " + module,
            .help = fmt::format("install `{}`", declared->text()),
            .layer = (other ? other : wheel)->layer};
        propose(container_, command_.python, {{Change::Kind::install_wheel, declared->text()}}, violation);
        violation.remedies.back().command.clear();
        violations.push_back(std::move(violation));
    }

private:
    const Container& container_;
    const PythonCommand& command_;
};

Violations check_unmet_requirement(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const PythonCommand& command : container.python_commands) {
        const RequirementCheck check(container, command);
        std::set<std::string> fatal;
        for (const MissingModule& module : command.imports->missing) {
            if (module.is_fatal) fatal.insert(module.name);
        }
        for (const MissingModule& module : command.imports->missing) {
            if (!fatal.contains(module.name) && !has(module.name, ".")) {
                check.add(module.importer, module.name, nullptr, violations);
            }
        }
        for (const ImportedModule& module : command.imports->modules) {
            const Distribution* wheel =
                module.is_certain || has(module.name, ".") ? nullptr : wheel_of(container, module);
            if (wheel) check.add(module.importer, module.name, wheel, violations);
        }
    }
    return violations;
}

}  // namespace

Rule unmet_requirement_rule() {
    return {"unmet-requirement",
            "a package may import a dependency that is absent or of the wrong version",
            unmet_requirement_explanation,
            {},
            check_unmet_requirement};
}

}  // namespace imgcheck
