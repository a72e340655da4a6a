#include "rules/caller_effects.hpp"

#include "analysis/caller_view.hpp"
#include "rules/grade.hpp"
#include "rules/wording.hpp"
#include "start/caller.hpp"

namespace imgcheck {
namespace {

/// Makes an error a warning that says what it depends on.
void doubt_at_site(Violation& violation, std::string unless, std::string settled_by) {
    if (severity_of(violation) != Severity::error) return;
    violation.conditions.push_back({Condition::Kind::unless_described, unless});
    violation.lowered_by = Unknown{.unless = std::move(unless), .settled_by = std::move(settled_by)};
    if (violation.host_fault.empty()) violation.host_fault = violation.rule + " (apptainer)";
}

/// The file in the image that Python would import, were HOME and the directories the image's own.
std::string own_module(const Container& container, const Evidence& evidence) {
    const CallerView& view = *container.view;
    const PythonCommand* command = find_first(container.python_commands, [&](const PythonCommand& one) {
        return one.invocation.step == evidence.moment.step;
    });
    if (!command || evidence.module.empty() || !consists_of(evidence.module, ".")) return {};
    Environment environment = command->invocation.environment;
    environment.set("HOME", view.own_home);
    const std::optional<Python> python = describe_python(view.own_tree, command->python.executable, environment);
    for (const std::string& directory : python ? python->search_path : Strings()) {
        if (contains(command->python.search_path, directory)) continue;
        for (const char* ending : {"", ".py", ".*so"}) {
            const Strings files = view.own_tree.glob(join_path(directory, before(evidence.module, ".")) + ending);
            if (!files.empty()) return files.front();
        }
    }
    return {};
}

void blame_directory(const CallerView& view, const std::string& file, Violation& violation) {
    violation.notes.push_back(
        fmt::format("the image has {}, but Apptainer ignores WORKDIR and starts in the caller's directory, here {}",
                    file, caller::directory));
    violation.help = fmt::format("name it by its whole path; or run with `--pwd {0}`, and scan with `--cwd {0}`",
                                 view.own_directory);
    violation.evidence.mount_point.clear();
    if (violation.evidence.module.empty()) return;
    violation.help = fmt::format("add {} to PYTHONPATH", view.own_directory);
    violation.remedies = {{{Change::Kind::prepend, "PYTHONPATH", view.own_directory}}};
}

void blame_home(const CallerView& view, const std::string& file, Violation& violation) {
    violation.notes.push_back(
        fmt::format("the image has {}, but under Apptainer HOME is the caller's, and not {}", file, view.own_home));
    violation.help = "name it by its whole path, or install it outside the home folder, such as under /opt";
    const std::string base = join_path(view.own_home, ".local");
    if (violation.evidence.module.empty() || !is_within(file, base)) return;
    violation.help = "install it without `--user`, or with PYTHONUSERBASE set to a folder that all may read";
    violation.remedies = {{{Change::Kind::set, "PYTHONUSERBASE", base}}};
}

void blame_host_directory(const std::string& directory, const std::string& file, Violation& violation) {
    violation.notes.push_back(
        fmt::format("the image has {}, but Apptainer mounts the host's {} over it", file, directory));
    violation.help = fmt::format("install it outside {}, such as under /opt", directory);
    violation.evidence.mount_point.clear();
}

/// Looks for what is absent where the image itself would have it. False if it has not.
bool explain_displacement(const Container& container, Violation& violation) {
    const CallerView& view = *container.view;
    const auto own_file = [&](const std::string& path, const std::string& seen, const std::string& own) {
        const std::string file = is_within(path, seen) ? fold_path(own + "/" + path.substr(seen.size())) : "";
        return !file.empty() && view.own_tree.exists(file) && !container.tree.exists(path) ? file : "";
    };
    const std::string module = own_module(container, violation.evidence);
    Strings places = violation.evidence.absent;
    if (!module.empty()) places.push_back(module);
    for (const std::string& path : places) {
        if (const std::string file = own_file(path, caller::directory, view.own_directory); !file.empty()) {
            blame_directory(view, file, violation);
            return true;
        }
        const std::string real = container.tree.exists(path) ? "" : view.own_tree.real_path(path);
        for (const std::string& directory : real.empty() ? Strings() : view.hidden) {
            if (is_within(real, view.own_tree.real_path(directory))) {
                blame_host_directory(directory, real, violation);
                return true;
            }
        }
        if (const std::string file = own_file(path, view.home, view.own_home); !file.empty()) {
            blame_home(view, file, violation);
            return true;
        }
    }
    if (module.empty() || !is_within(module, view.own_home)) return false;
    blame_home(view, module, violation);
    return true;
}

/// The image does not have it anywhere, so it may well be meant to come from there.
void doubt_by_directory(Violation& violation) {
    Evidence& evidence = violation.evidence;
    const bool is_command = violation.rule == "missing-command" && is_within(violation.subject, caller::directory);
    if (!is_command && (evidence.mount_point.empty() || !is_within(evidence.mount_point, caller::directory))) return;
    evidence.mount_point.clear();
    doubt_at_site(violation, "the caller's directory has it", "give that with `--mount DIR:/job --cwd /job`");
}

void explain_cache(const Container& container, Violation& violation) {
    if (!contains(violation.evidence.absent, "/etc/ld.so.cache") || violation.library.empty()) return;
    for (const std::string& directory : configured_directories(container.tree)) {
        if (!container.tree.exists(join_path(directory, violation.library))) continue;
        violation.notes.push_back(fmt::format(
            "ld.so.conf lists {}, but Apptainer does not rebuild ld.so.cache; `ldconfig` in the build would",
            directory));
        return;
    }
}

void explain_writing(const Container& container, Violation& violation) {
    const std::string& path = violation.unwritable_path;
    const Strings& volumes = container.image.volumes;
    if (const std::string* volume =
            find_first(volumes, [&](const std::string& one) { return is_within(path, fold_path(one)); })) {
        violation.notes.emplace_back("Apptainer ignores VOLUME");
        doubt_at_site(violation, fmt::format("the job binds a folder at {}", *volume), "name it with `--mount`");
    }
    if (container.image.read_only_mount_of("/") == "/") {
        violation.notes.emplace_back(
            "Apptainer's root is read-only; if the job passes `--writable-tmpfs` or `--compat`, scan with the former");
    }
}

void doubt_by_site(const Container& container, Violation& violation) {
    const std::string on_a_node = "run `imgcheck validate` on a node of the cluster";
    const RuntimeModel& runtime = container.host.model();
    const Strings libraries = violation.libraries.empty() ? Strings{violation.library} : violation.libraries;
    const auto is_borrowed = [&](const std::string& name) { return matches_any(runtime.borrowed_libraries, name); };
    if (!container.host.has_no_gpu && std::ranges::all_of(libraries, is_borrowed)) {
        doubt_at_site(violation, "the host has it, which `--nv` then binds", on_a_node);
    }
    if (violation.rule == "driver-unavailable" && contains(runtime.omitted_libraries, violation.library)) {
        doubt_at_site(violation, "the site has added it to nvliblist.conf", on_a_node);
    }
    // Apptainer drops an empty variable of the image if the host has one of that name.
    const std::string& variable = violation.variable;
    if (violation.rule == "hidden-gpus" && container.environment.is_set(variable) &&
        container.environment.get(variable).empty() && !container.start.set_by.contains(variable)) {
        doubt_at_site(violation, "the job sets it too, as Slurm does", on_a_node);
    }
    if (violation.is_of_file_modes) {
        doubt_at_site(violation, "the site mounts images with squashfuse, under which the caller owns every file",
                      on_a_node);
    }
}

}  // namespace

void account_for_caller(const Container& container, Violation& violation) {
    if (!container.view || severity_of(violation) == Severity::note) return;
    if (!violation.unwritable_path.empty()) {
        explain_writing(container, violation);
    } else if (explain_displacement(container, violation)) {
        violation.message = replace_all(violation.message, "not in the image", "not in the container");
        // Nothing needs installing.
        std::erase_if(violation.remedies, [](const Remedy& one) { return one.takes_build(); });
    } else {
        doubt_by_directory(violation);
    }
    explain_cache(container, violation);
    doubt_by_site(container, violation);
    const Changes* edits = violation.first_edits();
    if (container.image.scripts && edits && std::ranges::all_of(*edits, &Change::is_of_variable)) {
        violation.notes.emplace_back("in a definition file, a variable is exported at the end of %environment");
    }
}

void limit_to_release(Violation& violation, Runtime runtime) {
    const RuntimeModel& model = model_of(runtime);
    if (severity_of(violation) == Severity::error) {
        const Runtime other = runtime == Runtime::apptainer_1_4 ? Runtime::apptainer_1_5 : Runtime::apptainer_1_4;
        violation.lowered_by =
            Unknown{.unless = std::string(model_of(other).release),
                    .settled_by = "give the site's release with `--runtime apptainer-1.4` or `apptainer-1.5`"};
        if (violation.host_fault.empty()) violation.host_fault = fmt::format("{} ({})", violation.rule, model.name);
    }
    violation.conditions.push_back({Condition::Kind::if_described, std::string(model.release)});
    violation.notes.emplace_back(
        "from 1.5, Apptainer puts the directories of `ldconfig` on LD_LIBRARY_PATH if the image does not set it");
}

}  // namespace imgcheck
