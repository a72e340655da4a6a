#include "preview/run_step.hpp"

#include "registry/connection.hpp"
#include "shell/marks.hpp"
#include "shell/shell.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The shell notes that a file is written, and not with what. `COMMAND > FILE` becomes `COMMAND | tee FILE`.
void pipe_redirections(ShellCommand& command) {
    for (ShellCommand& part : command.parts) pipe_redirections(part);
    const auto output = std::ranges::find_if(command.redirections, [](const Redirection& one) {
        return is_one_of(one.operation, {">", ">>", "1>", "1>>"}) &&
               !literal_of(one.target).value_or("").starts_with("/dev/");
    });
    if (output == command.redirections.end()) return;
    const ShellCommand tee{
        .words = {word_of("tee"), word_of(output->operation.ends_with(">>") ? "-a" : "-i"), output->target}};
    command.redirections.erase(output);
    command = {.kind = ShellCommand::Kind::pipeline, .parts = {command, tee}};
}

ShellCommand parse_step(std::string_view script) {
    ShellCommand parsed = parse_shell(script);
    pipe_redirections(parsed);
    return parsed;
}

CallOutcome unknown_outcome() { return outcome_with(std::nullopt, unknown_text); }

class StepShell : public ShellContext {
public:
    explicit StepShell(BuildStep& step) : ShellContext(step.files.tree), step_(step) { steering = {"PATH"}; }

    void follow(const std::string& script, Process process) {
        const ExitStatus status = run_script(script, std::move(process), {}).status;
        if (!status.is_expected && status.code.value_or(0) != 0) {
            if (!failure_.empty()) throw Error(failure_);
            return step_.note("the rest of the step, which seems to fail");
        }
        if (!failure_.empty()) {
            step_.note("a command that fails without stopping the step: " + failure_, Unknown::Effect::adds);
        }
        for (int number = 0; const std::string& name : changes_) {
            if (!status.causes.reached.contains(number++)) {
                step_.note(fmt::format("whether `{}` runs; it was taken to", name));
            }
        }
        for (const Unknown& unknown : unknowns) {
            if (unknown.paths.empty()) step_.note(replace_all(unknown.what, script_title(""), "the step"));
        }
    }

    CallOutcome run_program(ProgramCall raw) override {
        unwrap(raw);
        const StepCall call = known_call(raw);
        const bool is_clear = is_spelled_out(join(raw.arguments, ""));
        try {
            if (const auto answer = is_clear ? answer_question(step_, call) : std::nullopt) return *answer;
            if (is_idle(raw.arguments)) return unknown_outcome();
            if (auto outcome = run_as_script(call, raw.process)) return *outcome;
            // An installer may do without an unknown password.
            const auto is_usable = [](const std::string& word) { return is_known(word.substr(word.rfind('@') + 1)); };
            if (!is_known(call.name) || !is_known(call.directory) || !std::ranges::all_of(call.arguments, is_usable)) {
                give_up("a command whose words the step computes");
            }
            for (const auto model :
                 {run_file_program, run_system_program, run_package_manager, run_uv, run_python_program}) {
                if (!model(step_, call)) continue;
                changes_.push_back(call.name);
                CallOutcome outcome = outcome_with(0, unknown_text);
                outcome.status.causes.reached.insert(static_cast<int>(changes_.size()) - 1);
                return outcome;
            }
            note_program(step_, call);
        } catch (const Unknowable& error) {
            step_.note(error.what());
        } catch (const NetworkError&) {
            throw;
        } catch (const Interrupted&) {
            throw;
        } catch (const Error& error) {
            if (failure_.empty()) failure_ = error.what();
            return outcome_with(1, "");
        }
        return unknown_outcome();
    }

    bool emulate(Shell& shell, const Strings& command) override {
        // After an unknown step, a file that is absent here may be there.
        if (step_.may_have_more()) volumes = {"/"};
        if (command.size() != 2 || !is_one_of(command.front(), {".", "source"})) return false;
        const std::string path = absolute_path(shell.state(), command[1]);
        if (const std::optional<std::string> text = step_.files.read(path)) {
            shell.run(parse_step(*text));
        } else if (base_name(path) == "activate" && tree.exists(dir_name(dir_name(path)) + "/pyvenv.cfg")) {
            shell.assign("VIRTUAL_ENV", dir_name(dir_name(path)), true);
            shell.assign("PATH", dir_name(path) + ":" + shell.state().get("PATH"), true);
        } else {
            // An unknown script may choose another Python, as conda's does.
            if (!tree.exists(path) || base_name(path) == "activate") step_.note("what a sourced script does");
            return false;
        }
        return true;
    }

private:
    CallOutcome run_script(const std::string& script, Process process, ShellSettings settings,
                           bool stops_early = false) {
        const ShellDepth level(*this);
        Shell shell(*this, std::move(process), std::move(settings));
        if (stops_early) shell.set_options({"-e"});
        spend(script.size());
        shell.run(parse_step(script));
        return shell.finish();
    }

    StepCall known_call(const ProgramCall& raw) {
        const std::string first = without_guess(raw.arguments.front());
        StepCall call{base_name(first),
                      has(first, "/") ? absolute_path(raw.process, first) : search_path(first, raw.process, false),
                      words_after(raw.arguments, 1),
                      {},
                      without_guess(raw.process.directory),
                      raw.process.user};
        if (!tree.exists(call.program)) call.program.clear();
        for (std::string& word : call.arguments) word = without_guess(word);
        for (const auto& [name, variable] : raw.process.variables) {
            if (!variable.items.empty()) call.environment.set(name, without_guess(variable.items.front()));
        }
        if (raw.input && is_known(*raw.input)) call.input = raw.input;
        return call;
    }

    /// A shell with its text, or a script of the context.
    std::optional<CallOutcome> run_as_script(const StepCall& call, const Process& process) {
        if (!is_shell_name(call.name)) {
            const std::string text =
                tree.text(call.program).starts_with("#!") ? step_.files.read(call.program).value_or("") : "";
            const Strings line = words(before(text, "\n"), " \t/");
            if (std::ranges::none_of(line, is_shell_name)) return std::nullopt;
            return run_script(text, process, {call.program, call.arguments}, matches("-*e*", line.back()));
        }
        std::size_t at = 0;
        std::string flags;
        for (; at < call.arguments.size() && call.arguments[at].starts_with('-'); ++at) {
            if (!call.arguments[at].starts_with("--")) flags += call.arguments[at];
            if (call.arguments[at].ends_with('o')) ++at;
        }
        std::optional<std::string> text = call.input;
        if (at < call.arguments.size() && !has(flags, "s")) {
            text = has(flags, "c") ? call.arguments[at] : step_.files.read(call.path(call.arguments[at]));
        }
        if (!text) return std::nullopt;
        const std::string name = at < call.arguments.size() && !has(flags, "c") ? call.arguments[at] : call.name;
        return run_script(*text, process, {name, words_after(call.arguments, at + (has(flags, "c") ? 2 : 1))},
                          has(flags, "e"));
    }

    BuildStep& step_;
    /// The programs that changed files. The shell's trace tells which of them run on every way.
    Strings changes_;
    /// Why the first program failed.
    std::string failure_;
};

}  // namespace

void follow_run(BuildStep& step, const std::string& script, Process process) {
    try {
        StepShell(step).follow(script, std::move(process));
    } catch (const PastLimit& limit) {
        step.note(std::string("the rest of the step: ") + limit.what());
    }
}

}  // namespace imgcheck
