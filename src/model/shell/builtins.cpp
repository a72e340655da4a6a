// The shell's own commands, other than those for variables.
#include <utility>

#include "shell/printed_text.hpp"
#include "shell/shell.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view piped_file = "/dev/fd/63";

bool is_bash_builtin(std::string_view name) {
    return is_one_of(name, {"source", "declare", "typeset", "shopt", "pushd", "popd", "let", "builtin", "mapfile",
                            "readarray", "disown", "complete", "compgen", "bind", "history", "enable", "dirs"});
}

/// Those that change nothing that a start depends on.
bool is_idle_builtin(std::string_view name) {
    return is_one_of(name, {":", "true", "umask", "ulimit", "disown", "complete", "bind", "history", "enable", "dirs",
                            "jobs", "times", "fg", "bg"});
}

Strings without_options(const Strings& command) {
    Strings operands;
    std::ranges::copy_if(command.begin() + 1, command.end(), std::back_inserter(operands),
                         [](const std::string& word) { return !word.starts_with('-'); });
    return operands;
}

}  // namespace

bool Shell::run_builtin(const Strings& command, const ShellCommand& syntax) {
    const std::string& name = command.front();
    if (settings_.is_dash && is_bash_builtin(name)) return false;
    if (run_flow_builtin(command, syntax)) return true;
    ExitStatus earlier = std::exchange(state_.status, {});
    if (is_idle_builtin(name) || run_variable_builtin(command, syntax)) return true;
    if (name == "echo" || name == "printf") {
        print(printed_text(command, settings_.is_dash));
    } else if (name == "test" || (name == "[" && command.back() == "]")) {
        state_.status =
            ExitStatus::of(test_words(std::span(command).subspan(1, command.size() - (name == "[" ? 2 : 1))));
    } else if (is_one_of(name, {"false", "[", "kill", "compgen"})) {
        state_.status = ExitStatus::of(name == "false" ? Answer::no : Answer::maybe);
    } else if (is_one_of(name, {"cd", "pushd", "popd"})) {
        change_directory(command);
    } else if (name == "pwd") {
        print((contains(command, "-P") ? context_.tree.real_path(state_.directory) : state_.directory) + "\n");
    } else if (name == "type" || name == "hash") {
        if (command.size() > 1 && !command.back().starts_with('-')) describe_command(command.back());
    } else if (name == "trap") {
        set_trap(command);
    } else if (name == "alias" || name == "unalias") {
        set_aliases(command);
    } else if (name == "wait") {
        state_.status = {std::nullopt, true, state_.jobs};
    } else {
        state_.status = std::move(earlier);
        return false;
    }
    return true;
}

bool Shell::run_flow_builtin(const Strings& command, const ShellCommand& syntax) {
    const std::string& name = command.front();
    Strings rest(command.begin() + 1, command.end());
    if (name == "exit" || name == "return") {
        if (!rest.empty()) state_.status = {parse_number(rest.front())};
        if (name == "exit") exit(!state_.status.is_expected && state_.status.code.value_or(0) != 0);
        if (name == "return" && !returns_.empty()) merge_into(returns_.back(), take_state());
        if (name == "return" && returns_.empty() && is_subshell_) exit(false);
    } else if (name == "break" || name == "continue") {
        state_.status = {};
        leave_loop(command);
    } else if (name == "exec") {
        run_exec(std::move(rest));
    } else if (name == "eval") {
        const bool was_evaluating = std::exchange(is_evaluating_, true);
        const std::string text = join(rest, " ");
        ShellState without = is_guess(text) ? copy_state() : ShellState();
        state_.status = {};
        run_text(without_guess(text));
        merge_into(state_, std::move(without));
        is_evaluating_ = was_evaluating;
    } else if (name == "." || name == "source") {
        run_source(rest);
    } else if (name == "command" && (contains(rest, "-v") || contains(rest, "-V")) && rest.front().starts_with('-')) {
        describe_command(rest.back());
    } else if (name == "command" || name == "builtin") {
        if (!rest.empty() && rest.front() == "-p") rest.erase(rest.begin());
        dispatch(std::move(rest), syntax, false);
    } else {
        return false;
    }
    return true;
}

void Shell::run_exec(Strings arguments) {
    std::erase(arguments, guess_mark);
    state_.status = {};
    while (!arguments.empty() && arguments.front().starts_with('-')) {
        const std::string option = arguments.front();
        const bool is_own = !settings_.is_dash && option.find_first_not_of("cla", 1) == std::string::npos;
        if (!is_own && option != "--" && !is_guess(option) && !has(option, unknown_text)) {
            // The word may go on with a value, and so with a secret.
            const std::string name = option.starts_with("--") ? std::string(before(option, "=")) : option.substr(0, 2);
            die({ScriptFault::Kind::option_for_exec, is_spelled_out(name) ? name : "-…"});
            return exit(false);
        }
        arguments.erase(arguments.begin(), arguments.begin() + (option.ends_with('a') && arguments.size() > 1 ? 2 : 1));
    }
    if (!arguments.empty()) run_program(std::move(arguments), true);
}

void Shell::set_trap(const Strings& command) {
    if (!settings_.is_dash || command.size() < 3) return;
    for (const std::string& word : std::span(command).subspan(2)) {
        for (const char* signal : {"ERR", "DEBUG", "RETURN", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"}) {
            if (may_spell(word, signal)) {
                return fail_command({ScriptFault::Kind::bash_only, std::string("`trap` on ") + signal});
            }
        }
    }
}

void Shell::set_aliases(const Strings& command) {
    if (command.front() == "unalias" && contains(command, "-a")) state_.aliases.clear();
    for (const std::string& word : without_options(command)) {
        if (command.front() == "unalias") state_.aliases.erase(word);
        if (has(word, "=")) state_.aliases[std::string(before(word, "="))] = after(word, "=");
    }
}

void Shell::run_source(const Strings& arguments) {
    if (arguments.empty()) return;
    if (arguments.front() == piped_file) return dispatch({"eval", piped_text_}, {}, false);
    const std::string name = without_guess(arguments.front());
    std::string path = has(name, "/") ? "" : context_.search_path(name, state_, false);
    if (path.empty()) path = absolute_path(state_, name);
    if (is_known(path) && context_.tree.exists(path) && !context_.tree.is_file(path)) return;
    // A file that is absent may be mounted, and one that was written holds what it was given.
    if (!context_.tree.is_file(path)) {
        const bool is_absent = is_known(arguments.front() + (name.starts_with('/') ? "" : state_.directory)) &&
                               state_.unclear_script.empty() && !context_.may_differ(path);
        const ScriptFault fault{ScriptFault::Kind::absent_source, path};
        if (is_absent && settings_.is_dash) die(fault);
        if (is_absent && !settings_.is_dash) fail_command(fault);
        const Trace causes = is_absent ? state_.status.causes : Trace();
        context_.note_absent_input(settings_.script, path);
        mark_all_unclear();
        state_.status.causes = causes;
        return;
    }
    if (context_.written.contains(path)) return mark_all_unclear();
    ShellState without = is_guess(arguments.front()) ? copy_state() : ShellState();
    source(path, {arguments.begin() + 1, arguments.end()});
    merge_into(state_, std::move(without));
}

void Shell::change_directory(const Strings& command) {
    const Strings operands = without_options(command);
    std::string wanted = operands.empty() ? state_.get("HOME") : operands.front();
    if (command.back() == "-") wanted = state_.get("OLDPWD");
    if (command.front() != "cd") {
        Strings stack = state_.variables["DIRSTACK"].items;
        if (command.front() == "popd" || operands.empty()) {
            wanted = stack.empty() ? state_.directory : stack.back();
            if (!stack.empty()) stack.pop_back();
        }
        if (command.front() == "pushd") stack.push_back(state_.directory);
        store("DIRSTACK", std::move(stack));
    }
    const bool is_sure = !is_guess(wanted) && (wanted.starts_with('/') || !is_guess(state_.directory));
    std::string path = wanted.starts_with(unknown_text) ? wanted : absolute_path(state_, wanted);
    if (contains(command, "-P") && context_.tree.exists(path)) path = context_.tree.real_path(path);
    // A directory that is absent may be mounted.
    if (!context_.tree.is_directory(path)) state_.status = {std::nullopt, true};
    assign("OLDPWD", state_.directory);
    state_.directory = (is_sure ? "" : std::string(guess_mark)) + path;
}

void Shell::describe_command(const std::string& name) {
    const bool is_own = state_.functions.contains(name) || state_.aliases.contains(name) || is_idle_builtin(name) ||
                        is_one_of(name, {"echo", "printf", "test", "cd", "exec", "export"});
    const std::string path = has(name, "/") ? absolute_path(state_, name) : context_.search_path(name, state_, true);
    if (is_own || context_.tree.is_executable(path)) {
        state_.status = {};
        return print((is_own ? name : path) + "\n");
    }
    const auto may_be_made_in = [&](const std::string& folder) {
        const std::string place = absolute_path(state_, join_path(folder, name));
        return context_.may_differ(place) && !context_.is_supplied_at_run_time(place);
    };
    const bool may_exist = has(name, unknown_text) || is_guess(name) || is_runtime_program(name) ||
                           !is_known(state_.get("PATH")) || !state_.unclear_script.empty() ||
                           (path.empty() ? std::ranges::any_of(split(state_.get("PATH"), ":"), may_be_made_in)
                                         : context_.may_differ(path));
    state_.status = ExitStatus::of(may_exist ? Answer::maybe : Answer::no);
    if (may_exist) print(std::string(unknown_text));
}

}  // namespace imgcheck
