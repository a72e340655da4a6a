// How a shell starts: its options, its startup files, and where its commands come from.
#include <utility>

#include "shell/invocation.hpp"
#include "start/launcher.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

void Launcher::guess_at_arguments(ProgramCall call, const Strings& operands, std::size_t first_step) {
    const auto is_program = [](const Step& step) { return step.role == Role::program || step.role == Role::terminal; };
    if (std::ranges::any_of(std::span(steps_).subspan(first_step), is_program)) return;
    call.arguments = operands;
    if (call.is_last) call.process = process_;
    Trace unsure;
    if (std::optional<ProgramCall> inner = unwrap_unknown(std::move(call), nullptr)) {
        follow(std::move(*inner), "", unsure);
    }
}

CallOutcome Launcher::run_shell(const ProgramCall& call, const std::string& path, Trace& events) {
    const ShellCall given = parse_shell_call(call.arguments);
    const Strings& operands = given.operands;
    const bool has_text = has(given.flags, "c") && !operands.empty();
    const bool has_file = !has_text && !operands.empty() && !has(given.flags, "s");
    if (!has_text && !has_file && call.input) {
        // As in `curl … | sh`.
        note_writing(call.script, "a script from a pipe", {"/"});
        return lose_track(call);
    }
    const bool is_interactive = has(given.flags, "i") || (!has_text && !has_file);

    const std::span<const std::string> named = std::span(operands).subspan(has_text ? 1 : 0);
    const bool is_bash = base_name(call.arguments.front()) == "bash";
    const bool is_dash = is_dash_at(tree, path);
    ShellSettings settings{.name = named.empty() ? call.arguments.front() : named.front(),
                           .script = call.script,
                           .is_dash = is_dash,
                           .is_captured = call.is_captured,
                           .has_pipefail = !lacks_pipefail(tree, path),
                           .expands_aliases = !is_bash || is_interactive};
    if (!named.empty()) settings.arguments.assign(named.begin() + 1, named.end());
    Shell shell(*this, call.process, std::move(settings));
    const bool was_in_last = std::exchange(is_in_last_, call.is_last);
    if (is_interactive) shell.assign("PS1", "$ ");
    if (is_interactive) shell.state().options.insert("interactive");
    if (is_dash) shell.state().functions.clear();
    for (const std::string& file : startup_files(tree, shell.state(), given, is_bash, is_interactive)) {
        shell.source(file);
    }
    shell.set_options(given.options);

    const std::size_t earlier_skips = skips;
    const std::size_t earlier_steps = steps_.size();
    std::string script = has_file ? absolute_path(call.process, operands.front()) : call.script;
    if (has_file && !tree.exists(script) && !has(operands.front(), "/")) {
        if (std::string found = search_path(operands.front(), call.process, false); !found.empty()) script = found;
    }
    if (has_file && !is_mounted(script)) {
        check_operand(script == absolute_path(call.process, operands.front()) ? operands.front() : script, call,
                      events);
    }
    // `ENTRYPOINT ["bash"]` or `["bash", "-c"]`, with `CMD ["python", "main.py"]`.
    if ((has_file && tree.find(script).elf()) ||
        (has_text && operands.size() > 1 && is_python_name(base_name(operands.front())) &&
         !has(operands.front(), " "))) {
        add_failure({StartFailure::Kind::command_as_arguments, operands.front(), "", base_name(path)}, call, events);
    } else if (has_text) {
        shell.run_text(without_guess(operands.front()));
    } else if (has_file && is_mounted(script)) {
        run_mounted_script({call.arguments, shell.state(), {}, call.script, call.is_last, call.is_captured}, script);
    } else if (has_file && tree.is_file(script)) {
        shell.source(script);
    } else if (has_file) {
        shell.mark_all_unclear();
        lose_track({call.arguments, shell.state(), {}, call.script, call.is_last, call.is_captured});
    } else if (shell.state().is_live) {
        record(Role::terminal, {call.arguments, shell.state(), {}, call.script, call.is_last, call.is_captured}, path,
               events);
    }
    CallOutcome outcome = shell.finish();
    is_in_last_ = was_in_last;
    if (call.is_last) process_ = shell.state();
    if (shell.gave_up() && !call.is_captured && failed_script_.empty()) failed_script_ = script_title(script);
    if (has_file && skips > earlier_skips) guess_at_arguments(call, operands, earlier_steps);
    // The shell has libraries of its own. It comes last, since a failure belongs to the step that follows it.
    if (has_text || has_file) record(Role::wrapper, {{path}, call.process, {}, call.script}, path, events);
    if (!operands.empty() && is_guess(operands.front())) outcome.status.causes = {};
    return outcome;
}

}  // namespace imgcheck
