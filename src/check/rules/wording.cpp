#include "rules/wording.hpp"

namespace imgcheck {
namespace {

std::string consequence(const Fault& fault) {
    const Program& program = fault.run->program;
    if (fault.problem && fault.problem->is_deferred) return "it will abort when that function is first called";
    if (fault.weight == Weight::start) {
        return program.module.empty() ? "it will not start" : fmt::format("`import {}` will fail", program.module);
    }
    if (fault.feature == feature::multi_node) return "training on several nodes will silently use slow sockets";
    if (fault.weight != Weight::gpu) return feature::describe(fault.feature) + " will fail";
    if (fault.load().is_guessed) return "its compiled code will not load";
    const bool is_unfound = fault.problem && !fault.problem->name.empty() &&
                            !(fault.by_dlopen && component_of(fault.requester_object().name));
    const bool falls_back = program.description && program.description->falls_back_to_cpu && is_unfound;
    return falls_back ? "it will silently run on the CPU" : "it cannot use the GPU";
}

std::string why_unreached(const Program& program) {
    if (!program.python) return "the image does not start this program itself";
    if (program.is_in_selected_python) return "the image's command does not always import it";
    return program.python->executable + " is not the Python that the image starts";
}

/// The package whose file asks for the library, or else the program's own.
std::string package_concerned(const Container& container, const Fault& fault) {
    const Distributions& packages = container.inventory.packages;
    for (const LoadedObject* object : fault.run->resolution.chain(fault.requester)) {
        const Distribution* owner =
            object->by_dlopen ? packages.owner(container.tree.find(object->real_path)) : nullptr;
        if (owner) return owner->name;
    }
    return {};
}

}  // namespace

Violation violation_for(const Program& program, std::string message) {
    Violation violation{.reach = program.reach,
                        .conditions = program.conditions,
                        .message = std::move(message),
                        .affected = {{program.id(), program.label()}}};
    violation.package = program.package;
    if (program.reach == Reach::possible && (!program.is_in_selected_python || program.conditions.empty())) {
        violation.notes.push_back("this is a warning because " + why_unreached(program));
    }
    return violation;
}

Violation violation_for(const Container& container, const std::vector<Fault>& faults, std::string_view what,
                        bool shows_intent) {
    const Fault& first = faults.front();
    const Program& program = first.run->program;
    Violation violation = violation_for(program, fmt::format("{} {}, so {}", program.title, what, consequence(first)));
    violation.library = base_name(first.library);
    violation.subject = program.python ? program.python->prefix : "";
    if (faults.size() > 1) violation.libraries = libraries_of(faults);
    if (violation.package.empty()) violation.package = package_concerned(container, first);
    violation.chain = chain_to(first.run->resolution, first.attempt, first.requester, first.library, first.by_dlopen);
    append(violation.conditions, first.conditions);
    for (const Fault& fault : faults) violation.problems.push_back(fault.problem);

    const bool is_meant = shows_intent && (first.weight == Weight::feature || first.feature == feature::multi_node);
    if (first.weight > Weight::gpu && !is_meant && !container.requires_feature(first.feature)) {
        violation.impact = Impact::feature;
        violation.feature = first.feature;
        violation.notes.push_back(fmt::format("`--require {}` makes this an error", first.feature));
    }
    if (first.problem && first.problem->is_deferred) violation.impact = Impact::hazard;
    return violation;
}

void blame_variable(const Program& program, const std::string& name, Violation& violation) {
    if (name.empty()) return;
    violation.message.insert(0, fmt::format("with {} set, ", name));
    violation.notes.push_back(fmt::format("{} makes {} choose another file than it would", name, program.title));
    violation.variable = name;
    violation.layer = -1;
    violation.help = fmt::format("unset {}", name);
    std::erase_if(violation.remedies, std::mem_fn(&Remedy::takes_build));
    violation.remedies.insert(violation.remedies.begin(), {{Change::Kind::unset, name}});
}

int layer_of(const Container& container, const Program& program) {
    const Distribution* wheel =
        program.python ? container.inventory.packages.find(program.python->search_path, program.package) : nullptr;
    if (wheel) return wheel->layer;
    return container.tree.layer_of(program.python ? program.directory : program.workload.executable);
}

Strings libraries_of(const std::vector<Fault>& faults) {
    Strings names;
    for (const Fault& fault : faults) add_unique(names, base_name(fault.library));
    return names;
}

std::string chain_to(const Resolution& resolution, int attempt, int requester, const std::string& name,
                     bool by_dlopen) {
    Strings links = resolution.load_of(attempt).imported_through;
    const std::vector<const LoadedObject*> objects = resolution.chain(requester);
    // The imports stand for the interpreter.
    for (const LoadedObject* object : std::span(objects).subspan(links.empty() || objects.empty() ? 0 : 1)) {
        const std::string_view inner = path_in_site(object->name);
        links.push_back(inner.empty() ? base_name(object->name) : std::string(inner));
    }
    if (links.empty() || base_name(links.back()) != base_name(name)) links.push_back(base_name(name));
    return join(links, " → ") + (by_dlopen ? " (opened at run time)" : "");
}

std::string searched_note(const Container& container, const Fault& fault) {
    Strings places;
    for (const Route& route : fault.problem->tried) {
        std::string place(via_name(route.via));
        if (route.via == Via::environment) {
            const auto absent = std::ranges::count_if(
                route.directories, [&](const std::string& one) { return !container.tree.exists(one); });
            place += fmt::format(" ({}{})", counted(route.directories.size(), "directory", "directories"),
                                 absent > 0 ? fmt::format(", {} absent", absent) : "");
        }
        add_unique(places, place);
    }
    return places.empty() ? fault.library + " does not exist" : "searched " + join(places, ", ");
}

std::string winner_note(const Container& container, const Resolution& resolution, const LoadedObject& winner) {
    const std::string route = winner.route.via == Via::path ? "is opened by its full path"
                                                            : "wins through " + resolution.describe(winner.route);
    return fmt::format("{} {}{}", winner.path, route, container.origin_of(winner.path));
}

bool path_names_component(const Container& container, const std::string& library) {
    const std::string stem = lowercase(library_stem(library));
    return component_of(library) &&
           std::ranges::any_of(container.start.environment.entries(library_path),
                               [&](const std::string& entry) { return has(lowercase(entry), stem); });
}

}  // namespace imgcheck
