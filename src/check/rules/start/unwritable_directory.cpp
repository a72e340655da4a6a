#include "python/module_finder.hpp"
#include "python/start_steps.hpp"
#include "rules/start/failures.hpp"
#include "start/caller.hpp"
#include "start/users.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view unwritable_directory_explanation = R"(
GPU packages write caches as they start, most of them under HOME. A user number that the image does not know gets
`/` as its home, and may not write there. On a read-only root nobody may, and a start script that makes a file or folder
fails too. The build ran as root on a writable filesystem, and never noticed.

Set the variable that moves the cache to a folder that the user can write to. On a read-only root, mount one first, such
as an `emptyDir` at /tmp. Docker's `--tmpfs` needs the option `exec` for caches of compiled code. It is an error if the
folder is made at the start, and a warning if only some calls need it.

Under Apptainer the root is always read-only, so `ldconfig` and `chown` fail too. HOME and /tmp can be written to.
)";

/// A process that needs a cache.
struct CacheUse {
    const Description& owner;
    const DescribedCache& cache;
    const Invocation& invocation;
    /// Null for a program.
    const PythonCommand* command = nullptr;
    /// Where the module's package lies.
    std::string site;
    bool is_certain = false;
    std::size_t tick = 0;
};

/// Why the user cannot write in or make this folder. Empty if they can, or if that is not known.
std::string reason_not_writable(const Container& container, const std::string& path, const Identity& user) {
    const Image& image = container.image;
    if (const std::string mount = image.read_only_mount_of(path); !mount.empty()) {
        return mount == "/" ? "the root filesystem is read-only" : mount + " is mounted read-only";
    }
    const auto is_above = [&](const std::string& other) { return other != "/" && is_within(path, other); };
    const auto is_near = [&](const std::string& other) {
        return is_above(other) || is_within(other, path) || !is_known(other);
    };
    if (is_within(path, "/dev") || std::ranges::any_of(container.start.reassigned_paths, is_near) ||
        std::ranges::any_of(image.read_only_mounts, [&](const auto& mount) { return is_above(mount.first); })) {
        return {};
    }
    std::string existing = path;
    while (existing != "/" && !container.tree.exists(existing)) existing = dir_name(existing);
    const std::string denied = denied_path(container.tree, existing, user, Permission::write);
    if (denied.empty()) return {};
    return fmt::format("user {} may not {} {}", user.name,
                       denied == container.tree.real_path(existing) ? "write to" : "enter", denied);
}

Strings places_of(const CacheUse& use) {
    Environment environment = use.invocation.environment;
    environment.set("PWD", use.invocation.directory);
    Strings places;
    for (const std::string& place : use.cache.places) {
        if (!place.starts_with('$')) {
            places.push_back(join_path(use.site, place));
        } else if (const std::string& value = environment.get(before(place.substr(1), "/")); !value.empty()) {
            const std::string base = value.starts_with('~') ? environment.get("HOME") + value.substr(1) : value;
            places.push_back(
                fold_path(join_path(use.invocation.directory, base) + "/" + std::string(after(place, "/"))));
        }
    }
    if (!use.cache.tries_each && places.size() > 1) places.resize(1);
    return places;
}

Strings variables_of(const DescribedCache& cache) {
    Strings names = cache.unless_variables;
    for (const std::string& place : cache.places) {
        if (place.starts_with('$')) names.emplace_back(before(place.substr(1), "/"));
    }
    return names;
}

/// The code of another package that may move the cache before it is made, or nothing.
std::string mover_of(const CacheUse& use, const FileTree& tree) {
    if (!use.command) return {};
    const Strings variables = variables_of(use.cache);
    for (const ImportedModule& module : use.command->imports->modules) {
        if (!module.is_application &&
            (!module.is_attempted || before(module.name, ".") == before(use.cache.module, "."))) {
            continue;
        }
        const Strings set = variables_set_in(outline_at(tree, module.path));
        const bool reads_file = module.name == "dotenv" && module.is_asked_for && module.importer >= 0 &&
                                use.command->imports->at(module.importer).is_application;
        if (reads_file || (module.is_application && contains(set, "*")) ||
            std::ranges::find_first_of(set, variables) != set.end()) {
            return module.name;
        }
    }
    return {};
}

Violation violation_for_cache(const Container& container, const CacheUse& use, std::string message) {
    const DescribedCache& cache = use.cache;
    Violation violation{
        .reach = use.is_certain ? Reach::certain : Reach::possible,
        .evidence = {.variables = variables_of(cache), .moment = {.step = use.invocation.step, .tick = use.tick}},
        .message = std::move(message),
        .subject = use.owner.name + " " + cache.variable};
    if (!cache.only_if.empty()) violation.conditions.push_back({Condition::Kind::if_described, cache.only_if});
    if (cache.only_if.empty() && !use.is_certain && use.command) {
        violation.conditions.push_back({Condition::Kind::if_imported, cache.module});
    }
    if (const std::string mover = mover_of(use, container.tree); !mover.empty()) {
        violation.conditions.push_back({Condition::Kind::unless_described, fmt::format("`{}` moves it first", mover)});
    }
    return violation;
}

std::optional<Violation> check_cache(const Container& container, const CacheUse& use) {
    const DescribedCache& cache = use.cache;
    const Identity& user = use.invocation.user;
    const auto is_on = [&](const std::string& name) {
        return !is_one_of(use.invocation.environment.get(name), {"", "0"});
    };
    if (std::ranges::any_of(cache.unless_variables, is_on)) return std::nullopt;
    if (cache.needs_user_name) {
        const std::optional<Account> account = find_account(container.tree, std::to_string(user.user));
        if (!user.is_known || user.user == 0 || !account || account->is_listed) return std::nullopt;
        Violation violation = violation_for_cache(
            container, use,
            fmt::format("{} names {} after the user, and {} has no name in /etc/passwd, so it fails", use.owner.title,
                        cache.what, user.name));
        violation.help = fmt::format("set {} to any name", cache.variable);
        violation.remedies = {{{Change::Kind::set, cache.variable, "user"}}};
        return violation;
    }
    const Strings places = places_of(use);
    const auto serves = [&](const std::string& place) {
        // One that the build has filled may never be written to again.
        const Node* node = container.tree.find(place).node;
        return reason_not_writable(container, place, user).empty() ||
               (node && !node->children.empty() && !cache.only_if.empty() && !cache.tries_each);
    };
    if (places.empty() || std::ranges::any_of(places, serves)) return std::nullopt;
    const std::string& place = cache.tries_each && !cache.only_if.empty() ? places.back() : places.front();
    Violation violation =
        violation_for_cache(container, use,
                            fmt::format("{} needs {} at {}, and {}, so it fails", use.owner.title, cache.what, place,
                                        reason_not_writable(container, place, user)));
    violation.evidence.absent = violation.evidence.guarded = places;
    violation.unwritable_path = place;
    violation.is_of_file_modes = container.image.read_only_mount_of(place).empty();
    // A folder that is there may be all that it asks for at first.
    if (container.tree.exists(place) && use.command && !cache.tries_each && cache.only_if.empty()) {
        violation.conditions.push_back({Condition::Kind::if_described, "it writes there"});
    }
    violation.notes.push_back("HOME is " + use.invocation.environment.get("HOME"));
    violation.help = fmt::format("set {} to a folder that the user can write to, or mount one there", cache.variable);
    Strings folders{"/tmp", "/var/tmp"};
    for (const auto& [mount, is_read_only] : container.image.read_only_mounts) {
        if (!is_read_only && !is_within(mount, caller::home)) folders.push_back(mount);
    }
    for (const std::string& folder : folders) {
        if (!container.tree.is_directory(folder) || !reason_not_writable(container, folder, user).empty()) continue;
        violation.remedies.push_back({{Change::Kind::set, cache.variable,
                                       cache.variable == "TMPDIR" ? folder : join_path(folder, use.owner.name)}});
    }
    return violation;
}

std::vector<CacheUse> uses_of(const Container& container, const Description& owner, const DescribedCache& cache) {
    std::vector<CacheUse> uses;
    const auto turns_it_off = [&](const std::string& word) { return matches_any(cache.unless_options, word); };
    for (const Invocation& invocation : container.start.invocations) {
        if (base_name(invocation.arguments.front()) != cache.program ||
            std::ranges::any_of(invocation.arguments, turns_it_off)) {
            continue;
        }
        uses.push_back({owner, cache, invocation, nullptr, "/", invocation.is_certain && invocation.is_vital});
    }
    for (const PythonCommand& command :
         cache.module.empty() ? std::span<const PythonCommand>() : container.python_commands) {
        const std::string package(before(cache.module, "."));
        const ImportedModule* module = command.module_named(cache.module);
        const bool is_any_code = command.is_main && (command.imports->is_open_ended || container.start.is_open_ended);
        const std::string folder = command.python.find(container.tree, package + "/__init__.py");
        if (folder.empty() || (!module && !is_any_code)) continue;
        const Distribution* wheel = container.inventory.packages.wheel_listing(folder);
        const bool is_ranged = cache.builds.since || cache.builds.before;
        if (is_ranged && (!wheel || !cache.builds.holds({.release = Version::parse(wheel->version)}))) continue;
        uses.push_back({owner, cache, command.invocation, &command, dir_name(dir_name(folder)),
                        module && module->is_certain && command.invocation.is_certain, module ? module->tick : 0});
    }
    return uses;
}

Violations check_unwritable_directory(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const StartFailure* failure : failures_of(diagnosis, {StartFailure::Kind::refused_by_shell})) {
        if (failure->fault.kind != ScriptFault::Kind::read_only) continue;
        const std::string& path = failure->fault.subject;
        const std::string cause =
            fmt::format("{} is written to, and {}", path, reason_not_writable(container, path, failure->user));
        violations.push_back(violation_for(container, *failure, cause));
        violations.back().unwritable_path = path;
        violations.back().help = "do that when the image is built, or mount a writable folder there";
    }
    const auto is_free = [](const Invocation& one) { return one.user.user == 0; };
    if (container.image.read_only_mounts.empty() && std::ranges::all_of(container.start.invocations, is_free)) {
        return violations;
    }
    for (const Description& description : container.settings.descriptions->all()) {
        for (const DescribedCache& cache : description.caches) {
            for (const CacheUse& use : uses_of(container, description, cache)) {
                std::optional<Violation> violation = check_cache(container, use);
                if (violation && std::ranges::count(violations, violation->subject, &Violation::subject) == 0) {
                    violations.push_back(std::move(*violation));
                }
            }
        }
    }
    return violations;
}

}  // namespace

Rule unwritable_directory_rule() {
    return {"unwritable-directory",
            "the start must write where it cannot",
            unwritable_directory_explanation,
            {"Read-only file system", "Failed to initialize cache at", "Permission denied: '*/.cache",
             "Permission denied: '*/.triton", "Permission denied: '*/.cupy",
             "cannot cache function * no locator available", "No usable temporary directory found",
             "getpwuid(): uid not found", "There was a problem when trying to write in your cache folder",
             "failed to create directory * Permission denied", "cannot create directory * Permission denied",
             "PermissionError: [Errno 13]"},
            check_unwritable_directory};
}

}  // namespace imgcheck
