#include "start/launcher.hpp"

#include "shell/kept_words.hpp"
#include "start/programs.hpp"
#include "start/users.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The one Python that a shim of pyenv's can mean, or nothing.
std::string behind_shim(ShellContext& context, const std::string& path) {
    const Strings choices =
        context.glob(escape_pattern(dir_name(dir_name(path))) + "/versions/*/bin/" + escape_pattern(base_name(path)));
    return choices.size() == 1 ? choices.front() : "";
}

/// Whether it matters which directories are on PATH: the image has programs of this name in several.
bool has_namesake(ShellContext& context, const std::string& path) {
    std::set<std::string> directories;
    for (const char* pattern : {"/*/bin/", "/*/*/bin/", "/opt/*/envs/*/bin/"}) {
        for (const std::string& other : context.tree.glob(pattern + base_name(path))) {
            directories.insert(context.tree.real_path(dir_name(other)));
        }
    }
    context.spend(2000);
    directories.erase(context.tree.real_path(dir_name(path)));
    return !directories.empty();
}

}  // namespace

Launcher::Launcher(const Image& image, const FileTree& files, const Environment& environment, const Strings& variables,
                   const Launchers& launchers)
    : ShellContext(files),
      image_(image),
      launchers_(launchers),
      process_{.directory = fold_path(image.working_directory)} {
    steering = {"LD_LIBRARY_PATH", "LD_PRELOAD"};
    append(steering, variables);
    cautious = {"CUDA_VISIBLE*", "NVIDIA_*"};
    append(cautious, steering);
    for (const std::string& volume : image.volumes) volumes.push_back(fold_path(volume));
    append(volumes, image.mounts);

    const std::optional<Account> account = starting_account(image, tree);
    process_.user = account ? account->identity : Identity{.name = image.user, .is_known = false};
    Environment all = environment;
    if (!all.is_set("PATH")) all.set("PATH", default_search_path);
    if (!all.is_set("HOME")) all.set("HOME", account ? account->home : "/");
    for (const auto& [name, value] : all.variables()) process_.variables[name] = {{value}, true};
}

Start Launcher::launch(const Strings& command, const std::string& title) {
    const ProgramCall call{.arguments = command, .process = process_, .script = title, .is_last = true};
    Trace trace;
    if (!process_.user.is_known && title.empty()) {
        add_failure({.kind = StartFailure::Kind::user_absent, .command = image_.user}, call, trace);
    }
    try {
        const ExitStatus status = run_program(call).status;
        trace.add(status.causes);
        if (status.is_expected || status.code.value_or(0) == 0) failed_script_.clear();
    } catch (const PastLimit& limit) {
        renew_work();
        note({.what = "what " + script_title(current_script) + " does: " + limit.what(), .hides_application = true});
        Shell shell(*this, call.process, {.script = current_script});
        shell.mark_all_unclear();
        steps_.push_back({Role::unknown, {}, shell.state(), true});
    }
    return result(trace);
}

int Launcher::event_for(const std::string& key) {
    return events_.try_emplace(key, static_cast<int>(events_.size()) + 1).first->second;
}

CallOutcome Launcher::run_program(ProgramCall call) {
    const ShellDepth level(*this);
    std::erase(call.arguments, guess_mark);
    if (call.arguments.empty()) return {};
    call.is_last = call.is_last && is_in_last_;
    Trace events;
    const std::size_t earlier_failures = failures_.size();
    CallOutcome outcome = follow(std::move(call), "", events);
    outcome.status.causes.add(events);
    // A script is followed past a failure, but its success is then in doubt.
    const auto stops_it = [&](const FoundFailure& one) {
        return one.failure.is_fatal && events.vital.contains(one.event);
    };
    if (outcome.status.code == 0 && std::ranges::any_of(std::span(failures_).subspan(earlier_failures), stops_it)) {
        outcome.status.code.reset();
        outcome.status.is_expected = true;
    }
    return outcome;
}

/// `interpreted` is the script whose `#!` line names the program, if one does.
CallOutcome Launcher::follow(ProgramCall call, const std::string& interpreted, Trace& events) {
    const ShellDepth level(*this);
    spend(shell_limits::command_cost + call.arguments.size() + join(call.arguments, "").size() / 64);
    std::string& name = call.arguments.front();
    const bool is_relative = has(name, "/") && !without_guess(name).starts_with('/');
    bool is_sure = !is_guess(name) && (!is_relative || is_known(call.process.directory));
    name = without_guess(name);
    if (!is_spelled_out(name) && !has(name, "/")) name = search_path(name, call.process, true);
    if (name.empty() || !is_spelled_out(is_relative ? absolute_path(call.process, name) : name)) {
        return lose_track(call);
    }

    // A kept script has only a checksum of most subcommands.
    const LauncherSyntax* launcher = find_launcher(launchers_, tool_words(call.arguments).front());
    for (const std::string& subcommand : launcher ? launcher->subcommands : Strings()) {
        std::replace_if(
            call.arguments.begin() + 1, call.arguments.end(),
            [&](const std::string& word) { return word == hide_word(subcommand); }, subcommand);
    }

    Trace own;
    const std::string path = locate(call, interpreted, own);
    if (!has(name, "/") && !is_known(call.process.get("PATH")) && !is_utility(name) && has_namesake(*this, path)) {
        is_sure = false;
    }
    CallOutcome outcome = run_file(std::move(call), path, interpreted, own);
    if (is_sure) events.add(own);
    if (!is_sure) outcome.status.causes = {};
    return outcome;
}

CallOutcome Launcher::run_file(ProgramCall call, const std::string& path, const std::string& interpreted,
                               Trace& events) {
    // A shell or a wrapper that is absent is followed all the same, so that one scan shows what lies behind it too.
    const std::string name = base_name(path.empty() ? call.arguments.front() : path);
    const std::string_view text = tree.text(path);
    // An image's own `/app/test` is no standard tool.
    const bool is_own = !path.empty() && !dir_name(path).ends_with("bin") && is_utility(name);
    const bool may_be_script = path.ends_with(".sh") || (!tree.find(path).elf() && !path.ends_with(".py"));
    if (may_be_script && is_mounted(path)) return run_mounted_script(call, path);
    const bool may_be_tool = interpreted.empty() && !is_own;
    if (std::optional<CallOutcome> known = may_be_tool ? predict_output(*this, call, path) : std::nullopt) {
        record(Role::utility, call, path, events);
        return std::move(*known);
    }
    if (is_shell_name(name)) return run_shell(call, path, events);
    const bool is_system_script =
        !call.is_last && matches_any({"/etc/init.d/*", "/sbin/*", "/usr/sbin/*"}, path) && !text.empty();
    if ((is_utility(name) && !is_own) || is_system_script) return record(Role::utility, call, path, events);
    if (has(path, "pyenv/shims/")) {
        call.arguments.front() = behind_shim(*this, path);
        return follow(std::move(call), interpreted, events);
    }
    const LauncherSyntax* launcher = find_launcher(launchers_, name);
    if (launcher && !launcher->services.empty()) run_services(call, *launcher, events);
    if (std::optional<ProgramCall> inner = interpreted.empty() || launcher ? unwrap(call, path) : std::nullopt) {
        if (!is_guess(inner->arguments.front()) || launcher || is_environment_manager(name)) {
            check_user_switch(call, *inner, path, events);
            record(Role::wrapper, call, path, events);
            return follow(std::move(*inner), "", events);
        }
        // A program that only may be a wrapper is still the command.
        inner->is_last = false;
        follow(std::move(*inner), "", events);
    }
    if (launcher && !launcher->services.empty()) return record(Role::wrapper, call, path, events);
    if (text.starts_with("#!") || (!text.empty() && matches_any({"*.sh", "*.bash"}, name))) {
        return run_script(std::move(call), path, events);
    }
    return run_application(call, path, events);
}

CallOutcome Launcher::run_script(ProgramCall call, const std::string& path, Trace& events) {
    const std::string_view text = tree.text(path);
    const std::string_view line = text.starts_with("#!") ? before(text.substr(2), "\n") : "";
    Strings through = words(line);
    if (through.empty()) {
        // Shells and most wrappers fall back on sh. An engine does not.
        if (depth <= 2 && !image_.runs_as_caller) {
            add_failure({StartFailure::Kind::no_interpreter_line, path, path}, call, events);
        }
        through = {tree.exists("/bin/bash") ? "/bin/bash" : "/bin/sh"};
    }
    const bool uses_env = base_name(through.front()) == "env" && through.size() > 1;
    if (line.ends_with('\r') && (through.size() == 1 || uses_env || is_shell_name(base_name(through.front())))) {
        add_failure(
            {.kind = StartFailure::Kind::carriage_return, .command = path, .path = path, .found = join(through, " ")},
            call, events);
    }
    if (through.front().starts_with("./python")) {
        through.front() = join_path(dir_name(tree.real_path(path)), base_name(through.front()));
    }
    if (uses_env) {
        locate({{through.front()}, call.process, {}, call.script}, path, events);
        // Without -S, the kernel gives env the rest of the line as one word.
        const bool splits = through[1].starts_with('-');
        through.erase(through.begin(),
                      std::find_if(through.begin() + 1, through.end() - 1,
                                   [](const std::string& word) { return !word.starts_with('-') && !has(word, "="); }));
        if (!splits) through = {join(through, " ")};
    }
    call.arguments.front() = path;
    call.arguments.insert(call.arguments.begin(), through.begin(), through.end());
    return follow(std::move(call), path, events);
}

bool Launcher::is_mounted(const std::string& path) const {
    return std::ranges::any_of(image_.mounts, [&](const std::string& mount) { return is_within(path, mount); });
}

CallOutcome Launcher::run_mounted_script(const ProgramCall& call, const std::string& path) {
    const std::string shown = shown_command(path);
    note({.what = fmt::format("what {} does: it comes from a mount", shown),
          .effect = Unknown::Effect::changes,
          .paths = {"/"},
          .variables = {"*"},
          .hides_application = call.is_last,
          .unless = shown + " installs what it needs",
          .settled_by = "give the mount's source with `--mount SOURCE:PATH`"});
    steps_.push_back({Role::unknown, {}, call.process, call.is_last, call.is_captured, call.script});
    return {{std::nullopt, true}, std::string(unknown_text)};
}

CallOutcome Launcher::record(Role role, const ProgramCall& call, const std::string& path, Trace& events) {
    const std::string name = base_name(path.empty() ? call.arguments.front() : path);
    Step step{role, {}, call.process, call.is_last, call.is_captured, call.script};
    std::string key = path + "\n" + call.process.directory;
    bool is_sure = true;
    for (const std::string& word : tree.is_file(path) ? call.arguments : Strings()) {
        // Which script Python runs is part of what runs.
        if (is_python_name(name) && step.arguments.size() <= 2 && is_guess(word)) is_sure = false;
        const std::string plain = replace_all(without_guess(word), ":" + std::string(hidden_text), ":_");
        const std::string shown = is_spelled_out(plain) ? plain : "";
        step.arguments.push_back(step.arguments.empty() ? path : shown);
        if (role != Role::utility) key += "\n" + step.arguments.back();
    }
    for (const char* variable : {"LD_LIBRARY_PATH", "LD_PRELOAD"}) key += "\n" + call.process.get(variable);
    const std::size_t known_events = events_.size();
    step.event = event_for(key);
    step.serial = ++serial;
    if (is_sure) events.add({{step.event}, {step.event}});
    role == Role::utility ? check_writing(call, events) : check_preloads(call, events);
    if (role != Role::utility || call.is_last || static_cast<std::size_t>(step.event) > known_events) {
        spend(ShellState{call.process}.weight() + key.size() / 16);
        steps_.push_back(std::move(step));
    }
    const auto may_be_made = [&](const std::string& place) { return may_differ(place); };
    const bool is_absent = !tree.is_file(path) && !is_runtime_program(name) && call.process.unclear_script.empty() &&
                           is_known(call.process.get("PATH")) &&
                           std::ranges::none_of(places_of(call.arguments.front(), call.process), may_be_made);
    if (role == Role::utility || role == Role::program) note_effects(call, path, role);
    return {{is_absent ? std::optional(127) : std::nullopt, !is_question(name)}, std::string(unknown_text)};
}

CallOutcome Launcher::lose_track(const ProgramCall& call) {
    if (!call.is_captured) {
        skip(call.script, "it runs a command that is only known once it runs");
        spend(ShellState{call.process}.weight());
        steps_.push_back({Role::unknown, {}, call.process, call.is_last, false, call.script});
        note_effects(call, "", Role::unknown);
    }
    return {{std::nullopt, true}, std::string(unknown_text)};
}

}  // namespace imgcheck
