// A module that was not found is missing unless a library can supply it without a file of that name on the search path.
// Such a module cannot be judged, and gives no finding. What the application may do about one is for weigh.cpp.
#include "python/import_run.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Distributions ship these apart from the rest of the standard library.
bool is_split_off(std::string_view name) {
    return is_one_of(before(name, "."),
                     {"tkinter", "turtle", "distutils", "ensurepip", "venv", "lib2to3", "idlelib", "test"});
}

}  // namespace

bool ImportRun::is_supplied(std::string_view name) const { return matches_any(supplied_, name); }

/// False only if the package is plain source that has no way to.
bool ImportRun::may_add_submodule(const Module& parent, const Module& importer, const std::string& name) const {
    const bool is_namespace = parent.found.kind == FoundModule::Kind::namespace_package;
    if (!is_namespace && parent.found.kind != FoundModule::Kind::source) return true;
    const auto has_finder = [&](const Module& module) {
        const auto found = hooks_.find(before(module.name, "."));
        return found != hooks_.end() && found->second.has_finder;
    };
    if (parent.is_replaceable || parent.is_unread || (!importer.is_application && has_finder(importer))) return true;
    if (parent.is_application ? holds_step(parent.steps, Op::hook) && has_finder(parent)
                              : !is_namespace && has_finder(parent)) {
        return true;
    }
    const std::string& folder = parent.found.locations.front();
    if (finder_.is_standard(folder) || tree_.exists(join_path(folder, last_part(name)) + ".pyi")) return true;
    // A compiled module adds submodules to itself, and sometimes to a package around it.
    return std::ranges::any_of(started_, [&](const Module* module) {
        if (module->found.kind != FoundModule::Kind::extension) return false;
        if (before(module->name, ".") != before(name, ".")) return false;
        return is_within(folder, dir_name(module->found.path)) || (!is_namespace && !has(parent.name, "."));
    });
}

/// Whether a library that changes where Python looks holds the module among its own files, as setuptools does.
bool ImportRun::is_vendored(const Module& importer, const std::string& name) {
    for (const auto& [package, hooks] : hooks_) {
        const bool is_own = package == before(importer.name, ".");
        const auto top = by_name_.find(package);
        if ((!is_own && !hooks.changes_path) || top == by_name_.end() || top->second->is_application) continue;
        const Distribution* wheel = finder_.packages().wheel_listing(top->second->found.path);
        Strings folders = top->second->found.locations;
        if (package == "pkg_resources" && !folders.empty()) {
            folders.push_back(dir_name(folders.front()) + "/setuptools");
        }
        const bool is_required = wheel && std::ranges::any_of(wheel->requirements, [&](const Requirement& one) {
                                     return one.marker.empty() && one.name == project_name(name);
                                 });
        for (const std::string& folder : folders) {
            for (const std::string& holder : finder_.holders_of(folder, name)) {
                // What a package holds is its submodule, whatever its name.
                if (tree_.exists(holder + "/__init__.py") && (!is_own || !hooks.changes_path || is_required)) continue;
                if (is_own || hooks.has_changed_path) return true;
                note({.what = fmt::format("which directories `{}` adds to sys.path", package),
                      .effect = Unknown::Effect::adds,
                      .modules = {name},
                      .is_within_process = true,
                      .is_routine = true,
                      .unless = fmt::format("`{}` adds {} to sys.path", package, holder),
                      .settled_by = "name that directory in PYTHONPATH"});
            }
        }
    }
    return false;
}

void ImportRun::lack(Frame& frame, const std::string& name, const Module* parent) {
    // A module that is no package has put its submodule into sys.modules, as `os` does with `os.path`.
    if (parent && parent->found.locations.empty()) return;
    // Cython's compiler answers some imports itself, as it does `import cython`.
    if (frame.module.found.kind == FoundModule::Kind::extension) return;
    frame.outcome.raised |= exceptions::absent;
    if (is_supplied(name)) return;
    MissingModule missing{
        .name = name,
        .other_build =
            (parent ? finder_.find_in(parent->found.locations, last_part(name)) : finder_.find_top(name)).other_build};
    std::tie(missing.wheel, missing.recorded_path) =
        finder_.find_recorded(parent ? parent->found.locations : python_.search_path, last_part(name));
    const bool is_on_path = !parent || parent->found.kind == FoundModule::Kind::namespace_package;
    if (missing.other_build.empty()) {
        if (parent && !missing.wheel && may_add_submodule(*parent, frame.module, name)) return;
        if (!parent && !missing.wheel && (!finder_.knows_standard_library() || finder_.may_be_built_in(name))) return;
        if (!parent && name.starts_with('_') && finder_.is_standard(frame.module.found.path)) return;
        if (is_on_path && (!is_past_certain_ || exiting_) && is_vendored(frame.module, name)) return;
    }
    // No library expects its dependencies from a mount.
    const bool may_be_mounted =
        is_on_path && missing.other_build.empty() && !missing.wheel && (frame.module.is_application || is_starting_up_);
    if (may_be_mounted) missing.evidence.mount_point = finder_.mount_point();
    if (may_be_mounted && path_computer_) {
        missing.evidence.mount_point = fmt::format("the directory that {} adds to sys.path", title_of(*path_computer_));
    }
    const auto names_it = [&](const Unknown& one) { return contains(one.modules, name); };
    missing.is_certain = !may_have_more_modules_ && finder_.archive().empty() && missing.evidence.mount_point.empty() &&
                         std::ranges::none_of(graph_.unknowns, names_it);
    const Outcome outcome{.lacks_module = missing.is_certain};
    Absence& absence = absences_.emplace_back(Absence{
        std::move(missing), {.owner = &frame.module, .outcome = outcome, .order = ++clock_}, parent, fallbacks_});
    enter(frame, absence.unit);
}

/// A relative import in a module that is in no package, or in too few.
void ImportRun::lack_package(Frame& frame, std::string_view relative_name) {
    const Module& module = frame.module;
    frame.outcome.raised |= exceptions::load;
    // A launcher may import a file as part of its package, and a script may say which package it is in.
    if (module.is_main == Truth::unknown || module.names.contains("__package__") || !module.is_application ||
        module.found.kind != FoundModule::Kind::source) {
        return;
    }
    Absence& absence = absences_.emplace_back(
        Absence{{.name = std::string(relative_name), .is_certain = true}, {.owner = &frame.module, .order = ++clock_}});
    enter(frame, absence.unit);
}

Evidence ImportRun::evidence_for(const Absence& absence) {
    const MissingModule& missing = absence.module;
    const Module& importer = *absence.unit.owner;
    Evidence evidence{.mount_point = missing.evidence.mount_point, .moment = {.tick = absence.unit.order}};
    for (int at = missing.importer; at >= 0; at = graph_.at(at).importer) {
        if (!graph_.at(at).path.empty()) evidence.read.push_back(graph_.at(at).path);
    }
    if (missing.name.starts_with('.')) return evidence;
    evidence.module = missing.name;
    const auto add_places = [](const std::string& stem, Strings& places) {
        append(places, {stem, stem + ".py", stem + ".so"});
    };
    const std::string stem = replace_all(missing.name, ".", "/");
    add_places(stem, evidence.names);
    const Module* parent = absence.parent;
    for (const std::string& folder : parent ? parent->found.locations : Strings()) {
        add_places(join_path(folder, last_part(missing.name)), evidence.absent);
    }
    if (parent && !parent->found.path.empty()) evidence.read.push_back(parent->found.path);
    if (!parent || parent->found.path.empty()) {
        Strings entries = finder_.entries();
        // A library's dependencies do not lie beside the application.
        if (!importer.is_application && !is_within(importer.found.path, finder_.script_directory())) {
            std::erase(entries, finder_.script_directory());
        }
        append(entries, python_.install_path);
        if (is_split_off(missing.name)) append(entries, python_.standard_library);
        for (const std::string& entry : entries) add_places(join_path(entry, stem), evidence.absent);
    }
    // A fallback is not needed if the first choice is found after all.
    Strings holders = finder_.holders_of("/", missing.name);
    for (const std::string& first_choice : absence.stands_in_for) {
        append(holders, finder_.holders_of("/", first_choice));
        add_places(replace_all(first_choice, ".", "/"), evidence.names);
    }
    const bool is_elsewhere = std::ranges::any_of(holders, [&](const std::string& holder) {
        return path_in_site(holder).empty() || !tree_.exists(holder + "/__init__.py");
    });
    (is_elsewhere ? evidence.variables : evidence.searches) = {"PYTHONPATH", module_search_path, "PATH"};
    return evidence;
}

}  // namespace imgcheck
