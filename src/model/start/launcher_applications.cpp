// Applications that start others: supervisors, and Python scripts that end in `os.exec`.
#include <utility>

#include "python/handover.hpp"
#include "python/module_finder.hpp"
#include "python/start_steps.hpp"
#include "start/launcher.hpp"
#include "start/supervisor.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

ProgramCall with_sequel(ProgramCall call) {
    call.is_last = false;
    return call;
}

Unknown lost_way(std::string what) {
    return {.what = std::move(what), .hides_application = true, .settled_by = name_the_application};
}

}  // namespace

CallOutcome Launcher::run_application(const ProgramCall& call, const std::string& path, Trace& events) {
    if (is_python_name(base_name(path.empty() ? call.arguments.front() : path))) {
        check_python(path, call, events);
        if (std::optional<CallOutcome> outcome = hand_over(call, path, events)) return std::move(*outcome);
    }
    const Strings tool = tool_words(call.arguments);
    const LauncherSyntax* launcher = find_launcher(launchers_, tool.front());
    if (launcher && launcher->runs == LauncherSyntax::Runs::programs) {
        CallOutcome outcome = record(Role::program, with_sequel(call), path, events);
        run_supervised(call, tool, *launcher, events);
        return outcome;
    }
    if (launcher && launcher->runs == LauncherSyntax::Runs::unknown && !call.is_captured) {
        note(lost_way(fmt::format("the programs that {} starts", tool.front())));
    }
    check_given_command(call, tool, events);
    return record(Role::program, call, path, events);
}

/// An ENTRYPOINT, often the base image's, gets CMD as its arguments.
void Launcher::check_given_command(const ProgramCall& call, const Strings& tool, Trace& events) {
    const Strings& given = image_.command;
    if (image_.entrypoint.empty() || given.empty() || tool.size() <= given.size() ||
        !std::equal(given.rbegin(), given.rend(), tool.rbegin())) {
        return;
    }
    const std::string name = base_name(given.front());
    const bool is_interpreter = (is_python_name(name) || is_shell_name(name)) && given.size() > 1;
    if (!is_interpreter && name != tool.front()) return;
    const LauncherSyntax* launcher = find_launcher(launchers_, tool.front());
    if (launcher && launcher->runs == LauncherSyntax::Runs::nothing) {
        add_failure({StartFailure::Kind::command_as_arguments, given.front(), "", tool.front()}, call, events);
    } else {
        note(lost_way(fmt::format("whether the entrypoint runs the command `{} …`, which it gets as arguments", name)));
    }
}

std::optional<CallOutcome> Launcher::hand_over(const ProgramCall& call, const std::string& path, Trace& events) {
    const PythonLine line = PythonLine::parse(call.arguments);
    if (line.entry != PythonLine::Entry::file || !is_known(line.target) || !tree.is_file(path)) return std::nullopt;
    const std::string script = absolute_path(call.process, line.target);
    const std::string text = is_mounted(script) ? "" : handover_script(outline_at(tree, script));
    // A script that restarts itself has been judged already.
    if (text.empty() || call.script == script) return std::nullopt;

    const auto before_trial = std::tuple(steps_.size(), failures_.size(), unknowns.size(), skips);
    Trace own;
    record(Role::program, with_sequel(call), path, own);
    steps_.back().hands_over = true;
    Shell shell(*this, call.process, {.name = script, .arguments = line.arguments, .script = script});
    shell.assign(interpreter_variable, path);
    const bool was_in_last = std::exchange(is_in_last_, call.is_last);
    shell.run_text(text);
    is_in_last_ = was_in_last;
    if (!shell.state().is_live) {
        events.add(own);
        return shell.finish();
    }
    // Some way through it does not hand over, so it is the application itself.
    steps_.resize(std::get<0>(before_trial));
    failures_.resize(std::get<1>(before_trial));
    unknowns.resize(std::get<2>(before_trial));
    skips = std::get<3>(before_trial);
    return std::nullopt;
}

void Launcher::run_service(const std::string& title, const std::function<ExitStatus()>& start, Trace& events) {
    const std::size_t first = steps_.size();
    events.add(start().causes);
    Step* main = main_step(first);
    if (main) main->is_service = true;
    if (main && main->role == Role::unknown) note(lost_way(fmt::format("which program {} starts", title)));
}

void Launcher::run_services(const ProgramCall& call, const LauncherSyntax& launcher, Trace& events) {
    const auto all_of = [&](const Strings& patterns) {
        Strings paths;
        for (const std::string& pattern : patterns) append(paths, glob(pattern));
        return paths;
    };
    // The container goes on after such a script has failed.
    for (const std::string& script : all_of(launcher.setup_scripts)) {
        if (tree.is_executable(script)) events.add({run_program({{script}, call.process}).status.causes.reached, {}});
    }
    for (const std::string& script : all_of(launcher.services)) {
        bool is_enabled = true;
        Strings entries;
        for (const std::string& list : launcher.service_lists) {
            if (is_within(script, before(list, "/*"))) is_enabled = false;
            entries.push_back(join_path(list, escape_pattern(base_name(dir_name(script)))));
        }
        if (!is_enabled && all_of(entries).empty()) continue;
        ProgramCall service{{script}, call.process, {}, "the service " + base_name(dir_name(script)), call.is_last};
        service.process.directory = dir_name(script);
        run_service(script, [&] { return run_program(service).status; }, events);
    }
}

void Launcher::run_supervised(const ProgramCall& call, const Strings& tool, const LauncherSyntax& launcher,
                              Trace& events) {
    const SortedWords given = launcher.sort({tool.begin() + 1, tool.end()}).value_or(SortedWords());
    std::string file = given.last_value_of(launcher.settings_options).value_or("");
    if (!file.empty()) check_operand(file, call, events);
    for (const std::string& usual : launcher.settings_files) {
        if (file.empty() && tree.exists(absolute_path(call.process, usual))) file = usual;
    }
    const SupervisorSettings settings = read_supervisor_settings(*this, absolute_path(call.process, file));
    if (!settings.is_whole || settings.programs.empty()) {
        note(lost_way(fmt::format("the programs that {} starts: its configuration was not read", tool.front())));
    }
    for (const SupervisedProgram& program : settings.programs) {
        const std::string title = fmt::format("{}'s program `{}`", tool.front(), program.name);
        const auto start = [&] {
            Shell shell(*this, call.process, {.script = title});
            // It changes the user and not HOME.
            const ShellVariable home = shell.state().variables["HOME"];
            if (!program.user.empty()) become(program.user, shell.state());
            shell.state().variables["HOME"] = home;
            shell.assign(supervisor_folder_variable, program.folder);
            const bool was_in_last = std::exchange(is_in_last_, call.is_last);
            shell.run_text(settings.variables + "\n" + program.script);
            is_in_last_ = was_in_last;
            return shell.finish().status;
        };
        run_service(title, start, events);
    }
}

}  // namespace imgcheck
