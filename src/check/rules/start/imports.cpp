#include "rules/start/imports.hpp"

#include "packages/python_version.hpp"
#include "packages/wheel_platform.hpp"
#include "rules/advice.hpp"
#include "shell/context.hpp"
#include "shell/installers.hpp"

namespace imgcheck {

Violation violation_for(const PythonCommand& command, std::size_t tick, std::string message) {
    const Invocation& invocation = command.invocation;
    // A script goes on without an installer, as it does without any other helper.
    const bool is_helper = !invocation.is_vital && installer_of(invocation.arguments) != Installer::none;
    Violation violation{
        .reach = (invocation.is_certain && !is_helper) || command.is_main ? Reach::certain : Reach::possible,
        .evidence = {.moment = {.step = invocation.step, .tick = tick}},
        .message = std::move(message)};
    if (command.is_main && !invocation.is_certain) {
        violation.conditions = {{Condition::Kind::if_branch_runs, script_title(invocation.script)}};
    }
    return violation;
}

std::optional<Violation> violation_for(const Container& container, const PythonCommand& command,
                                       const ImportFault& fault) {
    if (!fault.is_fatal ||
        (fault.unguarded_since && fails_to_load_between(container, command, *fault.unguarded_since, fault.tick))) {
        return std::nullopt;
    }
    const ImportGraph& graph = *command.imports;
    Violation violation = violation_for(command, fault.tick, "");
    if (const Strings route = graph.route(fault.user); route.size() > 1) violation.chain = join(route, " → ");
    for (int at = fault.user; at >= 0; at = graph.at(at).importer) {
        violation.evidence.read.push_back(graph.at(at).path.empty() ? command.python.executable : graph.at(at).path);
    }
    const std::string& path = graph.at(fault.user).path;
    if (!path.empty()) violation.notes.push_back(fmt::format("at {}:{}", path, fault.line));
    if (fault.unguarded_since) violation.notes.emplace_back("the handler around it does not catch this exception");
    return violation;
}

const Distribution* wheel_of(const Container& container, const ImportedModule& module) {
    return container.inventory.packages.wheel_listing(module.path);
}

std::string owner_title(const Container& container, const ImportedModule& module) {
    if (const Distribution* wheel = wheel_of(container, module)) return wheel->title();
    return module.name == "-c" ? "the command" : module.name;
}

const Requirement* requirement_on(const Container& container, const Python& python, const Distribution& wheel,
                                  std::string_view name) {
    const WheelPlatform platform{.python = python.version,
                                 .machine = container.image.architecture == "arm64" ? "aarch64" : "x86_64"};
    return find_first(wheel.requirements, [&](const Requirement& one) {
        try {
            return one.name == name && platform.holds(one.marker);
        } catch (const Error&) {
            return false;  // a malformed marker says nothing
        }
    });
}

void explain_versions(const Container& container, const Python& python, const Distribution* user,
                      const Distribution* other, Violation& violation) {
    if (!other || user == other) {
        violation.help =
            user ? fmt::format("install {} again, or another release of it", user->name) : "correct the import";
        return;
    }
    violation.package = other->name;
    violation.layer = std::max(other->layer, user ? user->layer : -1);
    violation.help =
        fmt::format("pin {} to the release that {} was written for{}", other->name, user ? user->title() : "the code",
                    user ? fmt::format(", or upgrade {}", user->name) : "");
    if (const Requirement* declared = user ? requirement_on(container, python, *user, other->name) : nullptr) {
        const bool is_met = specifier_accepts(declared->specifier, other->version);
        violation.notes.push_back(fmt::format("{} requires `{}`, which {} {}", user->name, declared->text(),
                                              other->version, is_met ? "meets" : "does not meet"));
        if (!is_met) {
            violation.help = fmt::format("install `{}`", declared->text());
            propose(container, python, {{Change::Kind::install_wheel, declared->text()}}, violation);
        }
    } else if (user) {
        violation.notes.push_back(fmt::format("{} does not require {}", user->name, other->name));
    }
    propose(container, python, {{Change::Kind::find_release, other->name, user ? user->name : ""}}, violation);
    if (user) propose(container, python, {{Change::Kind::find_release, user->name}}, violation);
    for (const Distribution* wheel : {user, other}) {
        const std::string layer = wheel ? container.image.describe_layer(wheel->layer) : "";
        if (!layer.empty()) violation.notes.push_back(fmt::format("{} was installed by {}", wheel->title(), layer));
    }
}

NumpyBuild numpy_build_of(const Container& container, const Python& python, const std::string& path) {
    const Lookup file = container.tree.find(path);
    const auto names = [&](std::string_view mark) { return file.elf() && contains(file.elf()->named_modules, mark); };
    if (names(numpy_marks::new_core) || names(numpy_marks::new_message)) return NumpyBuild::fits;
    if (!names(numpy_marks::old_core) && !names(numpy_marks::old_message)) return NumpyBuild::fits;
    const Distributions& packages = container.inventory.packages;
    const Distribution* numpy = packages.find(python.search_path, "numpy");
    if (!numpy || Version::parse(numpy->version) < Version{2} || packages.owner(file) == numpy) return NumpyBuild::fits;
    if (names(numpy_marks::size_check) && names(numpy_marks::old_message)) return NumpyBuild::raises_value_error;
    const auto fetches_interface = [&](const Import& import) {
        return file.elf()->symbol_of(import).name == "PyCapsule_GetPointer";
    };
    return names(numpy_marks::old_core) && std::ranges::any_of(file.elf()->imports, fetches_interface)
               ? NumpyBuild::raises_import_error
               : NumpyBuild::fits;
}

bool fails_to_load_between(const Container& container, const PythonCommand& command, std::size_t first,
                           std::size_t last) {
    Strings failed;
    for (const Run& run : container.runs) {
        for (const Attempt& attempt : run.resolution.attempts) {
            if (attempt.succeeded || attempt.load.imported_through.empty() || !run.program.conditions.empty()) continue;
            failed.push_back(attempt.load.imported_through.back());
        }
    }
    return std::ranges::any_of(command.imports->modules, [&](const ImportedModule& module) {
        if (module.is_certain || module.tick < first || module.tick >= last) return false;
        return contains(failed, module.name) ||
               (module.is_extension &&
                numpy_build_of(container, command.python, module.path) == NumpyBuild::raises_import_error);
    });
}

}  // namespace imgcheck
