#include "shell/shell.hpp"

#include <utility>

#include "shell/dialect.hpp"
#include "shell/script_text.hpp"

namespace imgcheck {

Shell::Shell(ShellContext& context, Process process, ShellSettings settings)
    : context_(context), settings_(std::move(settings)), state_{std::move(process)} {
    state_.is_live = true;
    state_.arguments = settings_.arguments;
    feeds_word_ = settings_.is_captured;
    if (settings_.expands_aliases) state_.options.insert("expand_aliases");
}

ShellState Shell::copy_state() {
    context_.spend(state_.weight());
    return state_;
}

ShellState Shell::take_state() { return std::exchange(state_, {}); }

void Shell::merge_into(ShellState& ways, ShellState more) {
    if (ways.is_live && more.is_live) context_.spend(more.weight());
    merge_states(ways, std::move(more), context_.cautious);
}

void Shell::run(const ShellCommand& command) {
    if (!state_.is_live) return;
    const ShellDepth depth(context_);
    context_.spend(shell_limits::command_cost);
    context_.current_script = settings_.script;
    const bool was_captured = settings_.is_captured;
    std::optional<std::string> outer_input = command.redirections.empty() ? std::nullopt : input_;
    std::string refused;
    for (const Redirection& redirection : command.redirections) {
        if (std::string path = redirect(redirection); !path.empty() && context_.is_read_only(path)) refused = path;
    }
    if (command.kind == ShellCommand::Kind::simple) {
        run_simple(command);
        if (!refused.empty() && state_.is_live) fail_command({ScriptFault::Kind::read_only, refused});
        check_status();
    } else {
        run_compound(command);
    }
    settings_.is_captured = was_captured;
    if (!command.redirections.empty()) input_ = std::move(outer_input);
}

void Shell::run_text(const std::string& text) {
    context_.spend(text.size());
    const ShellCommand script = parse_shell(text);
    const ShellCommand* outer = std::exchange(whole_script_, &script);
    run(script);
    whole_script_ = outer;
}

void Shell::run_line(const ShellCommand& command) {
    if (settings_.is_dash && state_.is_live) {
        if (std::string found = bash_syntax_in(command); !found.empty()) die({ScriptFault::Kind::bash_only, found});
    }
    run(command);
}

void Shell::fail_command(const ScriptFault& fault) {
    context_.current_script = settings_.script;
    adopt({{1, true, context_.add_fault(fault, state_)}});
}

void Shell::die(const ScriptFault& fault) {
    context_.current_script = settings_.script;
    state_.trace.add(context_.add_fault(fault, state_));
}

void Shell::run_until_return(const ShellCommand& body) {
    std::vector<LoopExits> outer_loops = std::exchange(loops_, {});
    const bool was_evaluating = std::exchange(is_evaluating_, false);
    returns_.emplace_back();
    run(body);
    merge_into(state_, std::move(returns_.back()));
    returns_.pop_back();
    is_evaluating_ = was_evaluating;
    loops_ = std::move(outer_loops);
}

void Shell::source(const std::string& path, const Strings& arguments) {
    if (!state_.is_live) return;
    const std::shared_ptr<const ShellCommand> text = context_.script_at(path);
    std::string outer = std::exchange(settings_.script, path);
    const LineEnds ends = line_ends_of(context_.tree.text(path));
    if (ends == LineEnds::fatal) die({ScriptFault::Kind::windows_lines});
    if (ends == LineEnds::harmful) fail_command({ScriptFault::Kind::windows_lines});
    state_.status = {};
    text ? source(*text, arguments) : mark_all_unclear();
    settings_.script = std::move(outer);
}

void Shell::source(const ShellCommand& script, const Strings& arguments) {
    Strings outer_arguments = arguments.empty() ? Strings() : std::exchange(state_.arguments, arguments);
    const ShellCommand* outer_script = std::exchange(whole_script_, &script);
    run_until_return(script);
    whole_script_ = outer_script;
    if (!arguments.empty()) state_.arguments = std::move(outer_arguments);
}

void Shell::mark_all_unclear() {
    if (state_.unclear_script.empty()) state_.unclear_script = script_title(settings_.script);
    for (const std::string& name : context_.steering) {
        if (!is_variable_name(name)) continue;
        if (is_known(state_.get(name))) assign(name, std::string(guess_mark) + state_.get(name), true);
        state_.variables[name].uncertain_entries.reset();
    }
    state_.status = {std::nullopt, true};
}

void Shell::adopt(const CallOutcome& outcome) {
    context_.spend(outcome.status.causes.reached.size());
    state_.status = outcome.status;
    state_.trace.add({outcome.status.causes.reached, {}});
    print(outcome.output);
}

void Shell::print(const std::string& text) {
    if (!settings_.is_captured) return;
    state_.output += text;
    if (state_.output.size() > shell_limits::value_size) state_.output = unknown_text;
}

void Shell::check_status() {
    if (!state_.is_live || is_tested_ || !state_.options.contains("errexit")) return;
    const ExitStatus& status = state_.status;
    state_.trace.add(status.causes);
    if (status.code != 0 && !status.causes.vital.empty()) assumed_success_ = true;
    if (!status.is_expected && status.code.value_or(0) != 0) exit(true);
}

void Shell::exit(bool is_failure) {
    if (is_failure && context_.ignores_failure && !is_subshell_) return;
    state_.trace.add(state_.status.causes);
    if (is_failure) state_.trace.add(state_.handled);
    merge_into(is_failure ? failed_ : ended_, take_state());
}

// The ways that fail do not count against the others: a program that runs unless the script gives up is certain.
CallOutcome Shell::finish() {
    exit(false);
    gave_up_ = !ended_.is_live && failed_.is_live;
    const bool may_fail = ended_.is_live && (failed_.is_live || (assumed_success_ && ended_.status.code == 0));
    state_ = std::move(gave_up_ ? failed_ : ended_);
    if (may_fail) state_.status = {std::nullopt, true};
    return {{state_.status.code, state_.status.is_expected, state_.trace}, state_.output};
}

}  // namespace imgcheck
