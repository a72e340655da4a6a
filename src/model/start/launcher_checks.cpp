// What keeps a command from starting.
#include <elf.h>

#include "loader/system.hpp"
#include "python/python.hpp"
#include "start/launcher.hpp"
#include "start/programs.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using Kind = StartFailure::Kind;

/// The absent path at which a chain of links ends.
std::string dangling_target(const FileTree& tree, std::string path) {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
        const Node* link = tree.entry(path);
        if (!link || !link->is_symlink()) break;
        path = fold_path(join_path(tree.real_path(dir_name(path)), link->link_target));
    }
    return path;
}

/// The virtual environment whose interpreter this is, or nothing.
std::string environment_of(const FileTree& tree, const std::string& path) {
    const std::string prefix = dir_name(dir_name(path));
    return is_python_name(base_name(path)) && tree.exists(prefix + "/pyvenv.cfg") ? prefix : "";
}

std::string machine_name(std::uint16_t machine) {
    if (machine == EM_X86_64) return "amd64";
    return machine == EM_AARCH64 ? "arm64" : fmt::format("ELF machine {}", machine);
}

/// The program that was probably meant by a name that is not on PATH.
std::string likely_meant(ShellContext& context, const std::string& name, const Process& process) {
    if (std::string other = context.search_path(name + "3", process, true); !other.empty()) return other;
    std::string own = absolute_path(process, name);
    if (context.tree.is_executable(own)) return own;
    context.spend(2000);
    for (const char* pattern : {"/*/bin/", "/*/*/bin/", "/*/*/*/bin/", "/opt/*/envs/*/bin/"}) {
        for (const std::string& path : context.tree.glob(pattern + name)) {
            if (context.tree.is_executable(path)) return path;
        }
    }
    return {};
}

/// A relative path is not looked up through the directories above the working one.
std::string denied_on_way(const FileTree& tree, const std::string& name, const Process& process,
                          Permission permission) {
    const std::string denied = denied_path(tree, absolute_path(process, name), process.user, permission);
    const std::string here = tree.real_path(without_guess(process.directory));
    return !name.starts_with('/') && denied != here && is_within(here, denied) ? "" : denied;
}

}  // namespace

// A 64-bit kernel may run the 32-bit programs of its own family.
bool Launcher::is_foreign(const ElfFacts* elf) const {
    return elf && elf->is_64_bit && elf->header_defect.empty() && is_one_of(image_.architecture, {"amd64", "arm64"}) &&
           elf->machine != machine_of_architecture(image_.architecture);
}

std::optional<StartFailure> Launcher::check_file(const std::string& path, const ProgramCall& call) const {
    const std::string& name = call.arguments.front();
    const Lookup file = tree.find(path);
    if (!file) {
        const std::string target = tree.entry(path) ? dangling_target(tree, path) : "";
        const std::string venv = environment_of(tree, path);
        if (!venv.empty() && !target.empty()) return StartFailure{Kind::venv_interpreter_absent, name, venv, target};
        return StartFailure{Kind::command_absent, name, path, target};
    }
    if (!tree.is_executable(path)) return StartFailure{Kind::not_executable, name, file.real_path};
    const std::string denied = denied_on_way(tree, has(name, "/") ? name : path, call.process, Permission::execute);
    if (!denied.empty()) return StartFailure{Kind::permission_denied, name, denied, file.real_path};
    if (const ElfFacts* elf = file.elf(); is_foreign(elf)) {
        return StartFailure{Kind::wrong_architecture, name, file.real_path, machine_name(elf->machine),
                            image_.architecture};
    }
    return std::nullopt;
}

std::string Launcher::locate(const ProgramCall& call, const std::string& interpreted, Trace& events) {
    const std::string& name = call.arguments.front();
    std::string found = has(name, "/") ? absolute_path(call.process, name) : search_path(name, call.process, true);
    // What was meant is the first entry of that name, whether or not it can be run.
    std::string meant = has(name, "/") ? found : "";
    for (const std::string& entry : split(without_guess(call.process.get("PATH")), ":")) {
        const std::string candidate = join_path(absolute_path(call.process, entry), name);
        if (meant.empty() && tree.entry(candidate) && !tree.is_directory(candidate)) meant = candidate;
    }
    if (is_runtime_program(base_name(name))) return found;
    const bool falls_back = !found.empty() && found != meant;
    if (falls_back && environment_of(tree, meant).empty()) meant = found;
    std::optional<StartFailure> failure = check_file(meant, call);
    if (failure && failure->path.empty()) {
        failure->wanted = without_guess(call.process.get("PATH"));
        if (!call.is_captured) failure->found = likely_meant(*this, name, call.process);
    }
    if (failure && falls_back && meant != found) failure->replacement = found;
    if (failure && !interpreted.empty()) {
        if (failure->kind == Kind::command_absent) {
            failure = {Kind::interpreter_absent, name, failure->path.empty() ? name : meant, failure->found};
        }
        failure->command = interpreted;
    }
    if (failure) add_failure(std::move(*failure), call, events);
    return found.empty() ? meant : found;
}

void Launcher::check_operand(const std::string& name, const ProgramCall& call, Trace& events) {
    const std::string path = absolute_path(call.process, name);
    if (!is_known(name) || !is_known(name.starts_with('/') ? name : call.process.directory)) return;
    const std::string denied = denied_on_way(tree, name, call.process, Permission::read);
    if (!tree.exists(path)) {
        add_failure({Kind::script_absent, name, path}, call, events);
    } else if (!denied.empty()) {
        add_failure({Kind::permission_denied, name, denied, tree.real_path(path)}, call, events);
    }
}

void Launcher::check_python(const std::string& path, const ProgramCall& call, Trace& events) {
    const PythonLine line = PythonLine::parse(call.arguments);
    if (line.entry == PythonLine::Entry::file && !line.has_flag("Vh?")) {
        const std::string script = absolute_path(call.process, line.target);
        const bool is_program = tree.exists(script)
                                    ? tree.find(script).elf() != nullptr
                                    : !has(line.target, "/") && !search_path(line.target, call.process, true).empty();
        if (is_program && is_known(line.target)) {
            add_failure({Kind::command_as_arguments, line.target, "", base_name(path)}, call, events);
        } else {
            check_operand(line.target, call, events);
        }
    }
    if (line.reads_variables()) check_python_home(path, call, events);
    const std::string venv = environment_of(tree, path);
    const std::string real_name = base_name(tree.real_path(path));
    const Version version = Version::parse(after(real_name, "python"));
    if (venv.empty() || version.size() < 2 ||
        !glob(escape_pattern(venv) + "/lib*/" + real_name + "*/site-packages").empty()) {
        return;
    }
    const Strings others = glob(escape_pattern(venv) + "/lib/python[23].*/site-packages/*");
    if (others.empty()) return;
    const std::string wanted(after(base_name(dir_name(dir_name(others.front()))), "python"));
    if (Version::parse(wanted).first(2) == version.first(2)) return;
    add_failure({Kind::venv_of_other_version, call.arguments.front(), venv, version.first(2).text(), wanted}, call,
                events);
}

void Launcher::check_python_home(const std::string& path, const ProgramCall& call, Trace& events) {
    const std::string home(before(call.process.get("PYTHONHOME"), ":"));
    if (home.empty() || !is_known(home + call.process.get("PYTHONPATH"))) return;
    const std::optional<Python> python = describe_python(tree, path, call.process.environment());
    if (!python || !python->version || !python->standard_library.empty() || !python->find(tree, "encodings").empty() ||
        !glob(escape_pattern(absolute_path(call.process, home)) + "/lib*/python*.zip").empty() ||
        !home.starts_with('/')) {
        return;
    }
    add_failure({Kind::python_home_empty, call.arguments.front(), home, "", python->version.text()}, call, events);
}

void Launcher::check_user_switch(const ProgramCall& call, const ProgramCall& inner, const std::string& path,
                                 Trace& events) {
    const Identity& from = call.process.user;
    const Identity& to = inner.process.user;
    if (image_.runs_as_caller && from.is_known && from.user != 0 && to.is_known && to.user != from.user &&
        tree.is_file(path)) {
        add_failure({Kind::user_switch, base_name(path), path, to.name}, call, events);
    }
}

void Launcher::check_preloads(const ProgramCall& call, Trace& events) {
    const std::string list = call.process.get("LD_PRELOAD");
    for (const std::string& entry : is_known(list) ? words(list, ": ") : Strings()) {
        // The loader searches for a bare name, and fills in `$LIB`.
        if (!has(entry, "/") || has(entry, "$") || tree.exists(absolute_path(call.process, entry))) continue;
        add_failure({.kind = Kind::preload_absent, .path = absolute_path(call.process, entry), .is_fatal = false}, call,
                    events);
    }
}

Strings Launcher::places_of(const std::string& name, const Process& process) {
    if (has(name, "/")) return {absolute_path(process, name)};
    Strings places = words(without_guess(process.get("PATH")), ":");
    for (std::string& place : places) place = join_path(absolute_path(process, place), name);
    return places;
}

Evidence Launcher::evidence_for(const StartFailure& failure, const Process& process) const {
    Evidence evidence{.moment = {.step = serial}};
    if (failure.kind == Kind::user_absent) return {.read = {"/etc/passwd", "/etc/group"}};
    if (failure.kind == Kind::command_as_arguments) {
        evidence.absent = {absolute_path(process, failure.command)};
        return evidence;
    }
    if (failure.kind == Kind::python_home_empty) {
        evidence.absent = {join_path(failure.path, "lib/python" + failure.wanted + "/os.py")};
        evidence.variables = {"PYTHONHOME"};
        return evidence;
    }
    if (failure.kind == Kind::refused_by_shell) {
        evidence.read = {current_script.starts_with('/') ? current_script : "/bin/sh"};
        if (failure.fault.kind == ScriptFault::Kind::unset_variable) evidence.variables = {failure.fault.subject};
        return evidence;
    }
    if (failure.kind == Kind::interpreter_absent) evidence.read = {failure.command};
    if (!contains(std::vector{Kind::command_absent, Kind::script_absent, Kind::interpreter_absent,
                              Kind::venv_interpreter_absent, Kind::preload_absent},
                  failure.kind)) {
        evidence.read = {failure.path};
        if (failure.kind == Kind::not_executable) evidence.guarded = {failure.path};
        if (failure.found.starts_with('/')) evidence.read.push_back(failure.found);
        return evidence;
    }
    const std::string& name = failure.path.empty() ? failure.command : failure.path;
    evidence.absent = places_of(name, process);
    if (failure.kind == Kind::venv_interpreter_absent) evidence.absent = {name + "/bin/python"};
    if (!has(name, "/")) {
        evidence.names = {name};
        // A script that was not followed may also have defined a function of that name.
        const bool may_be_elsewhere = !process.unclear_script.empty() || !is_known(process.get("PATH"));
        (may_be_elsewhere || !failure.found.empty() ? evidence.variables : evidence.searches).emplace_back("PATH");
    } else if (failure.found.starts_with('/')) {
        evidence.absent.push_back(failure.found);
    }
    for (const std::string& path : evidence.absent) {
        // NVIDIA's runtime puts only its own programs there.
        if (!is_within(path, "/usr/local/nvidia") && is_supplied_at_run_time(path)) evidence.mount_point = path;
    }
    // Scripts are often mounted, and environments are not.
    const bool activates = is_one_of(base_name(failure.path), {"activate", "conda.sh"});
    const bool is_script = (failure.kind == Kind::script_absent && !activates) ||
                           (failure.kind == Kind::command_absent && matches_any({"*.sh", "*.py"}, failure.path));
    // `./train`, in a working directory that is there to be mounted over.
    const Node* here = tree.find(without_guess(process.directory)).node;
    const bool awaits_mount =
        has(name, "/") && (!failure.command.starts_with('/') || activates) && (!here || here->children.empty());
    if (is_script || awaits_mount) evidence.mount_point = failure.path;
    return evidence;
}

Trace Launcher::add_fault(const ScriptFault& fault, const Process& process) {
    StartFailure failure{.kind = Kind::refused_by_shell, .command = script_title(current_script) + " " + fault.subject};
    if (fault.kind == ScriptFault::Kind::absent_source) failure = {Kind::script_absent, fault.subject, fault.subject};
    if (fault.kind == ScriptFault::Kind::windows_lines) {
        failure = {Kind::carriage_return, current_script, current_script};
    }
    failure.fault = fault;
    Trace events;
    const std::size_t earlier = failures_.size();
    add_failure(std::move(failure), {.process = process, .script = current_script}, events);
    if (failures_.size() > earlier) failures_.back().step = no_step;
    return events;
}

void Launcher::add_failure(StartFailure failure, const ProgramCall& call, Trace& events) {
    // `chmod +x run.sh && ./run.sh`
    const bool is_of_mode = failure.kind == Kind::not_executable || failure.kind == Kind::permission_denied;
    if (is_of_mode && is_reassigned(failure.path)) return;
    if ((is_of_mode || failure.kind == Kind::carriage_return) && written.contains(failure.path)) return;
    failure.evidence = evidence_for(failure, call.process);
    failure.script = call.script;
    failure.user = call.process.user;
    const int event = event_for(fmt::format("{} {} {}", static_cast<int>(failure.kind), failure.command, failure.path));
    events.add({{event}, {event}});
    spend(shell_limits::command_cost + (failure.wanted.size() + failure.command.size()) / 16);
    failures_.push_back({std::move(failure), event, steps_.size(), call.is_captured});
}

}  // namespace imgcheck
