#include "scan/why.hpp"

#include "cuda/driver.hpp"
#include "python/source_lines.hpp"
#include "report/codec.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

Json describe_routes(const Resolution& resolution, const std::vector<Route>& routes) {
    Json::Array described;
    for (const Route& route : routes) {
        described.emplace_back(Json::Object{{"via", resolution.describe(route)}, {"directories", route.directories}});
    }
    return described;
}

std::string problem_text(const Resolution& resolution, const Problem& problem) {
    const std::string user = problem.requester < 0 ? "" : base_name(resolution.object(problem.requester).path);
    switch (problem.kind) {
    case Problem::Kind::not_found: return fmt::format("{}: not found (needed by {})", problem.name, user);
    case Problem::Kind::bad_file: return fmt::format("{}: {}", problem.path, problem.detail);
    case Problem::Kind::missing_version:
        return fmt::format("{}: version `{}` not found (needed by {})", problem.path, problem.detail, user);
    case Problem::Kind::undefined_symbol: break;
    }
    Strings names;
    for (const Import& import : problem.symbols) {
        names.emplace_back(resolution.object(problem.requester).elf->symbol_of(import).name);
    }
    return fmt::format("{}: undefined {}{}", user, listing(names, 3),
                       problem.is_deferred ? " (fails at the first call)" : "");
}

Json load_tree(const Container& container, const std::string& path) {
    const Workload workload{path, container.start.environment, container.image.working_directory, {}, python_symbols()};
    const Resolution resolution = resolve(container.system, workload, container.binder);
    if (resolution.objects.empty()) {
        fail("{}: {}", path,
             container.tree.exists(path) ? resolution.problems.front().detail : "no such file in the image");
    }
    Json::Array libraries;
    for (const LoadedObject& object : std::span(resolution.objects).subspan(1)) {
        const bool is_hosts = object.elf->is_from_host();
        libraries.emplace_back(
            Json::Object{{"name", object.route.via == Via::interpreter ? base_name(object.name) : object.name},
                         {"path", object.path},
                         {"real_path", object.real_path},
                         {"via", is_hosts ? "host" : via_name(object.route.via)},
                         {"reason", is_hosts ? "added by the container runtime" : resolution.describe(object.route)},
                         {"needed_by", resolution.object(object.parent).path}});
    }
    Strings problems;
    for (const Problem& problem : resolution.problems) {
        problems.push_back(problem_text(resolution, problem));
        if (problem.kind != Problem::Kind::not_found && problem.kind != Problem::Kind::bad_file) continue;
        libraries.emplace_back(Json::Object{
            {"name", problem.name},
            {"path", Json()},
            {"via", Json()},
            {"reason", problem.detail.empty() ? "not found" : fmt::format("{}: {}", problem.path, problem.detail)},
            {"needed_by", resolution.object(problem.requester).path},
            {"searched", describe_routes(resolution, problem.tried)}});
    }
    Strings device_code;
    for (const DeviceCode& code : resolution.object(0).elf->device_code) add_unique(device_code, code.name());
    return Json::Object{{"schema_version", schema_version},  {"path", path},         {"loads", resolution.loads()},
                        {"libraries", std::move(libraries)}, {"problems", problems}, {"device_code", device_code}};
}

Json::Array copies_named(const Scan& scan, const std::string& name) {
    Json::Array copies;
    Strings seen;
    for (const std::string& path : scan.inventory.catalog.libraries_like(std::string(before(name, ".so")) + ".so*")) {
        const Lookup file = scan.image.tree.find(path);
        const bool fits = base_name(path) == name || (file.elf() && (file.elf()->soname == name || !has(name, ".so.")));
        if (!file || !fits || contains(seen, file.real_path)) continue;
        seen.push_back(file.real_path);
        const Distribution* owner = scan.inventory.packages.owner(file);
        copies.emplace_back(Json::Object{
            {"path", path},
            {"real_path", file.real_path},
            {"release", Json::or_null(scan.inventory.release_of(file).text())},
            {"size", file.node->size},
            {"package", owner ? Json(fmt::format("{} ({})", owner->title(), manager_name(owner->manager))) : Json()},
            {"origin", Json::or_null(scan.image.describe_layer(file.node->layer))}});
    }
    return copies;
}

Json soname_users(const Scan& scan, const std::string& name) {
    const std::string pattern = has(name, ".so.") ? name : std::string(before(name, ".so")) + ".so*";
    Json::Array users;
    for (const Run& run : scan.container().runs) {
        const Resolution& resolution = run.resolution;
        const LoadedObject* object = find_first(resolution.objects, [&](const LoadedObject& one) {
            return matches(pattern, base_name(one.name)) || one.elf->soname == name;
        });
        const Problem* problem =
            find_first(resolution.problems, [&](const Problem& one) { return matches(pattern, one.name); });
        if (!object && !problem) continue;
        const int requester = object ? object->parent : problem->requester;
        Json& user =
            users.emplace_back(Json::Object{{"program", run.program.label()},
                                            {"path", object ? Json(object->path) : Json()},
                                            {"via", object ? Json(resolution.describe(object->route)) : Json()},
                                            {"needed_by", requester < 0 ? "" : resolution.object(requester).path}});
        if (object && object->elf->is_from_host()) user.at("via") = "the container runtime";
        if (!object) user.at("searched") = describe_routes(resolution, problem->tried);
    }
    const Lookup usual = find_library(
        scan.container().system, {"/bin/sh", scan.container().start.environment, scan.image.working_directory}, name);
    return Json::Object{{"schema_version", schema_version},
                        {"name", name},
                        {"copies", copies_named(scan, name)},
                        {"programs", std::move(users)},
                        {"default", Json::or_null(usual.real_path)}};
}

/// `av.video.source` and `sounddevice.sounds` are modules.
bool is_library_name(std::string_view name) { return name.ends_with(".so") || has(name, ".so."); }

Json describe_import(const Python& python, std::string_view when, const std::string& path, const Strings& route) {
    return Json::Object{{"python", python.executable}, {"when", when}, {"path", Json::or_null(path)}, {"route", route}};
}

/// For each Python process of the command that imports the module, or could.
Json::Array import_routes(const Scan& scan, const std::string& name) {
    Json::Array routes;
    for (const PythonCommand& command : scan.container().python_commands) {
        const ImportGraph& graph = *command.imports;
        const MissingModule* missing = nullptr;
        for (const MissingModule& one : graph.missing) {
            if (one.name == name && (!missing || (one.is_fatal && !missing->is_fatal))) missing = &one;
        }
        if (const ImportedModule* module = command.module_named(name)) {
            const Strings route = graph.route(static_cast<int>(module - graph.modules.data()));
            routes.push_back(
                describe_import(command.python, module->is_certain ? "always" : "possibly", module->path, route));
        } else if (missing) {
            Strings route = graph.route(missing->importer);
            route.push_back(name);
            routes.push_back(describe_import(command.python, missing->is_fatal ? "always" : "possibly", "", route));
        } else {
            const ImportGraph& own = scan.inventory.imports.of_module(command.python, name);
            const auto installed = std::ranges::find(own.modules, name, &ImportedModule::name);
            if (installed == own.modules.end()) continue;
            routes.push_back(
                describe_import(command.python, graph.is_open_ended ? "unknown" : "not_seen", installed->path, {}));
        }
    }
    return routes;
}

/// For `module.name`, what each Python process would get if it asked for that.
Json::Array name_routes(const Scan& scan, const std::string& whole) {
    const std::string module = whole.substr(0, whole.rfind('.'));
    const std::string name(last_part(whole));
    Json::Array routes;
    for (const PythonCommand& command : scan.container().python_commands) {
        const ImportGraph& asked = scan.inventory.imports.of_command(
            command.python, {"python", "-c", fmt::format("from {} import {}", module, name)},
            command.invocation.environment, command.invocation.directory, {});
        const ImportedModule* source = command.module_named(module);
        const auto found = std::ranges::find(asked.modules, module, &ImportedModule::name);
        if (!source && found == asked.modules.end()) continue;
        const auto is_it = [&](const ImportGraph& graph) {
            return find_first(graph.faults, [&](const ImportFault& one) {
                return one.source >= 0 && one.name == name && graph.at(one.source).name == module;
            });
        };
        const ImportFault* use = is_it(*command.imports);
        Strings route = use ? command.imports->route(use->user) : Strings();
        if (use) route.back() += fmt::format(" (line {})", use->line);
        const std::string& path = source ? source->path : found->path;
        const Distribution* wheel = scan.inventory.packages.wheel_listing(path);
        routes.emplace_back(Json::Object{{"python", command.python.executable},
                                         {"path", path},
                                         {"package", Json::or_null(wheel ? wheel->title() : "")},
                                         {"absent", use != nullptr || is_it(asked) != nullptr},
                                         {"route", route}});
    }
    return routes;
}

}  // namespace

Json explain_loading(const Scan& scan, const std::string& name) {
    if (has(name, "/")) return load_tree(scan.container(), join_path(scan.image.working_directory, name));
    const std::string program = scan.image.tree.which(name, scan.container().start.environment.entries("PATH"));
    if (!is_library_name(name) && !scan.image.tree.find(program).elf()) {
        if (Json::Array routes = import_routes(scan, name); !routes.empty()) {
            return Json::Object{{"schema_version", schema_version}, {"module", name}, {"imports", std::move(routes)}};
        }
        if (Json::Array routes = has(name, ".") && consists_of(name, ".") ? name_routes(scan, name) : Json::Array();
            !routes.empty()) {
            return Json::Object{{"schema_version", schema_version}, {"name", name}, {"modules", std::move(routes)}};
        }
    }
    return program.empty() || has(name, ".so") ? soname_users(scan, name) : load_tree(scan.container(), program);
}

}  // namespace imgcheck
