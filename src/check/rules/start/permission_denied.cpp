#include "rules/grade.hpp"
#include "rules/start/failures.hpp"
#include "rules/start/imports.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view permission_denied_explanation = R"(
The container's user may not enter a directory on the way to its command, its interpreter or a library, or may not
read or execute the file. The build ran as root and never noticed. The usual cause is a Python that uv, conda or pyenv
put under /root. The loader passes over a library that it may not open, and reports it as missing.

Install to a directory that all may read, such as /opt, or give the user access. `--user` judges the image for another
user than its own, such as a pod's `runAsUser`. A USER that is a name must be in /etc/passwd.

Apptainer ignores USER and runs the container as its caller, so `gosu`, `su` and `sudo` fail there. Whether a closed
directory stops that user depends on how the site mounts images, so that is a warning.
)";

std::string denial_of(const FileTree& tree, const Identity& user, const std::string& denied, const std::string& file) {
    const Access& access = tree.find(denied).node->access;
    const std::string facts = fmt::format("(mode {:04o}, owner {}:{})", access.mode, access.user, access.group);
    if (!tree.is_directory(denied)) return fmt::format("user {} may not use {} {}", user.name, denied, facts);
    return fmt::format("user {} may not enter {} {} on the way to {}", user.name, denied, facts, file);
}

void advise_access(const FileTree& tree, const std::string& denied, Violation& violation) {
    violation.is_of_file_modes = true;
    violation.evidence.guarded = {denied};
    if (denied == "/root" || dir_name(denied) == "/home") {
        violation.help = fmt::format("install it outside {}, such as under /opt", denied);
        return;
    }
    violation.help = "give the user access, or copy it with `COPY --chown`";
    violation.remedies = {
        Remedy::running(fmt::format("chmod {}a+rX {}", tree.is_directory(denied) ? "-R " : "", shell_quote(denied)))};
}

const Identity& user_of(const Start& start, const Program& program) {
    const Invocation* invocation = find_first(
        start.invocations, [&](const Invocation& one) { return one.arguments.front() == program.workload.executable; });
    return invocation ? invocation->user : start.user;
}

/// The loader goes on searching, so a library that is denied is a fault only if no other copy serves.
bool has_substitute(const Container& container, const Run& run, const LoadedObject& library,
                    const std::string& denied) {
    System without = container.system;
    without.tree.put(denied, {.kind = EntryKind::symlink});
    return resolve(without, run.program.workload, container.binder).loaded(library.name) != nullptr;
}

void check_library_access(const Container& container, const Run& run, Violations& violations) {
    const Identity& user = user_of(container.start, run.program);
    const FileTree& tree = container.system.tree;
    Strings seen;
    for (const LoadedObject& library : run.resolution.objects) {
        const Weight weight = run.resolution.load_of(library.attempt).weight;
        if (library.parent < 0 || library.unloaded || library.elf->is_from_host() || weight == Weight::optional) {
            continue;
        }
        const std::string denied = denied_path(tree, library.path, user, Permission::read);
        const auto is_changed = [&](const std::string& path) { return is_within(denied, path); };
        if (denied.empty() || contains(seen, denied) ||
            std::ranges::any_of(container.start.reassigned_paths, is_changed)) {
            continue;
        }
        seen.push_back(denied);
        if (has_substitute(container, run, library, denied)) continue;
        Violation violation = violation_for(
            run.program, fmt::format("{}, so {} cannot load `{}`", denial_of(tree, user, denied, library.real_path),
                                     run.program.label(), base_name(library.name)));
        if (weight == Weight::feature) violation.impact = Impact::feature;
        violation.subject = denied;
        violation.evidence.read = {denied, library.path};
        violation.chain = chain_to(run.resolution, library.attempt, library.parent, library.name, library.by_dlopen);
        violation.layer = tree.layer_of(denied);
        advise_access(tree, denied, violation);
        violations.push_back(std::move(violation));
    }
}

/// The build never ran as the caller, so a folder on Python's path may well be closed to them.
void check_module_access(const Container& container, const PythonCommand& command, Violations& violations) {
    const Identity& user = command.invocation.user;
    for (const ImportedModule& module : command.imports->modules) {
        if (!module.is_certain || !module.path.starts_with('/')) continue;
        const std::string denied = denied_path(container.tree, module.path, user, Permission::read);
        if (denied.empty() || std::ranges::count(violations, denied, &Violation::subject) > 0) continue;
        Violation& violation = violations.emplace_back(violation_for(
            command, module.tick,
            fmt::format("{}, so Python cannot import it", denial_of(container.tree, user, denied, module.path))));
        violation.subject = denied;
        violation.evidence.read = {denied, module.path};
        violation.layer = container.tree.layer_of(denied);
        advise_access(container.tree, denied, violation);
        return;
    }
}

Violations check_permission_denied(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const StartFailure* failure : failures_of(diagnosis, {StartFailure::Kind::user_absent})) {
        const std::string cause = fmt::format("the user `{}` is not in /etc/passwd and /etc/group", failure->command);
        violations.push_back(violation_for(container, *failure, cause));
        violations.back().help = "add it with `useradd`, or give USER a number";
    }
    for (const StartFailure* failure : failures_of(diagnosis, {StartFailure::Kind::permission_denied})) {
        const std::string cause = denial_of(container.tree, failure->user, failure->path, failure->found);
        violations.push_back(violation_for(container, *failure, cause));
        advise_access(container.tree, failure->path, violations.back());
    }
    for (const StartFailure* failure : failures_of(diagnosis, {StartFailure::Kind::user_switch})) {
        const std::string cause = fmt::format("`{}` cannot become {}, since Apptainer runs all as the caller",
                                              failure->command, failure->found);
        violations.push_back(violation_for(container, *failure, cause));
        violations.back().help = "change the user only if `id -u` gives 0, and do what needs root in the build";
    }
    for (const PythonCommand& command : container.python_commands) {
        if (container.image.runs_as_caller && command.is_main) check_module_access(container, command, violations);
    }
    for (const Run& run : container.runs) {
        if (run.program.is_primary() && user_of(container.start, run.program).user != 0) {
            check_library_access(container, run, violations);
        }
    }
    return violations;
}

}  // namespace

Rule permission_denied_rule() {
    return {"permission-denied",
            "the container's user may not reach its command or a library",
            permission_denied_explanation,
            {"permission denied", "bad interpreter: Permission denied", "unable to find user", "failed switching to",
             "setresuid failed", "su-exec: setgroups", "\"no new privileges\" flag is set"},
            check_permission_denied};
}

}  // namespace imgcheck
