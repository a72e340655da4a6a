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

/// Where the later tree differs, in few paths.
Strings changed_places(const StageFiles& files, const FileTree& earlier) {
    constexpr std::size_t depth_of_a_package = 6;
    std::set<std::string> places;
    for (const LayerEntry& entry : files.changes_since(earlier).entries) {
        Strings names = words(replace_all(entry.path, "/.wh.", "/"), "/");
        names.resize(std::min(names.size(), depth_of_a_package));
        if (entry.kind != EntryKind::directory || !earlier.exists(entry.path)) places.insert("/" + join(names, "/"));
    }
    return {places.begin(), places.end()};
}

void activate(ShellVariables& variables, const FileTree& tree, const std::string& prefix) {
    const Strings old = variables["PATH"].items;
    variables["PATH"] = {{prefix + "/bin:" + join(old, "")}, true};
    if (tree.exists(prefix + "/pyvenv.cfg")) variables["VIRTUAL_ENV"] = {{prefix}, true};
    if (tree.exists(prefix + "/conda-meta")) variables["CONDA_PREFIX"] = {{prefix}, true};
}

class StepShell : public ShellContext {
public:
    explicit StepShell(BuildStep& step) : ShellContext(step.files.tree), step_(step) { steering = {"PATH"}; }

    void follow(const std::string& script, Process process, const std::string& shell) {
        const ExitStatus status = run_script(script, std::move(process), {.is_dash = is_dash(shell)}).status;
        if (!status.is_expected && status.code.value_or(0) != 0) {
            if (!failure_.empty()) throw Error(failure_);
            step_.note("the rest of the step, which seems to fail");
            return;
        }
        if (!failure_.empty()) {
            step_.note("a command that fails without stopping the step: " + failure_, Unknown::Effect::none);
        }
        for (int number = 0; const auto& [name, places] : changes_) {
            if (!status.causes.reached.contains(number++) && !places.empty()) {
                step_.note(fmt::format("whether `{}` runs; it was taken to", name), Unknown::Effect::changes, places);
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
        step_.result = {};
        try {
            if (const auto answer = is_clear ? answer_question(step_, call) : std::nullopt) return *answer;
            if (is_idle(raw.arguments)) return unknown_outcome();
            if (auto outcome = run_as_script(call, raw.process)) return *outcome;
            if (call.name == "source") {
                fail("the step's shell is dash, which has no `source`: write `.`, or choose bash with SHELL");
            }
            if (!is_known(call.name) || !is_known(call.directory)) give_up("a command whose words the step computes");
            if (std::optional<CallOutcome> outcome = run_model(call, raw)) return *outcome;
            note_program(step_, call);
        } catch (const Unknowable& error) {
            const Strings& places = step_.result.places;
            step_.note(error.what(), Unknown::Effect::changes, places.empty() ? Strings{"/"} : places)
                .hides_application = !places.empty();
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
        if (emulate_activation(shell, command)) return true;
        if (command.size() == 2 && command.front() == "cd" && is_known(command[1] + shell.state().directory) &&
            command[1] != "-") {
            const std::string path = absolute_path(shell.state(), command[1]);
            if (!step_.is_surely_absent(path)) return false;
            if (failure_.empty()) failure_ = "cd: there is no " + path;
            shell.state().status = {1};
            return true;
        }
        if (command.front() == "source" && shell.is_dash()) return false;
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
    bool is_dash(const std::string& shell) const { return base_name(tree.real_path(shell)) == "dash"; }

    std::optional<CallOutcome> run_model(const StepCall& call, ProgramCall raw) {
        // An installer may do without an unknown password.
        const auto is_usable = [](const std::string& word) { return is_known(word.substr(word.rfind('@') + 1)); };
        const FileTree earlier = tree;
        if (!std::ranges::all_of(call.arguments, is_usable)) {
            if (contains(call.arguments, "install") && !is_one_of(call.name, {"make", "cmake", "ninja", "apt-get"})) {
                step_.result.places = {"/"};
            }
            if (!step_.result.places.empty()) give_up("a command whose words the step computes");
            return run_download(step_, call) ? std::optional(unknown_outcome()) : std::nullopt;
        }
        for (const auto model : {run_file_program, run_find, run_system_program, run_package_manager, run_download,
                                 run_git, run_known_installer, run_conda, run_uv, run_poetry, run_python_program}) {
            if (!model(step_, call)) continue;
            const CallResult result = step_.result;
            const int number = static_cast<int>(changes_.size());
            changes_.emplace_back(call.name, changed_places(step_.files, earlier));
            CallOutcome outcome = outcome_with(0, result.output.value_or(std::string(unknown_text)));
            // What a download that was not fetched leads to cannot be told.
            if (model == run_download && !result.output) outcome = unknown_outcome();
            if (!result.command.empty()) {
                if (!result.prefix.empty()) activate(raw.process.variables, tree, result.prefix);
                raw.arguments = result.command;
                const ShellDepth level(*this);
                outcome = run_program(std::move(raw));
            }
            outcome.status.causes.reached.insert(number);
            return outcome;
        }
        return std::nullopt;
    }

    /// `conda activate NAME`, `source activate NAME`, and the script that defines the former.
    bool emulate_activation(Shell& shell, const Strings& command) {
        if (command.size() < 2 || !is_known(join(command, ""))) return false;
        const bool is_sourced = command[0] == "." || (command[0] == "source" && !shell.is_dash());
        StepCall call = known_call({{is_sourced ? "conda" : command[0]}, shell.state()});
        if (is_sourced) {
            const std::string file = has(command[1], "/") ? absolute_path(shell.state(), command[1])
                                                          : search_path(command[1], shell.state(), false);
            const bool is_hook =
                matches("*/etc/profile.d/*.sh", file) && matches_any({"conda.sh", "*mamba.sh"}, base_name(file));
            const std::string root = is_hook ? std::string(before(file, "/etc/profile.d/")) : dir_name(dir_name(file));
            if ((!is_hook && base_name(file) != "activate") || !tree.exists(root + "/conda-meta")) return false;
            shell.assign("CONDA_EXE", call.program = root + "/bin/conda", true);
            if (is_hook) return true;
        } else if (!is_one_of(command[0], {"conda", "mamba", "micromamba"}) || command[1] != "activate") {
            return false;
        }
        const std::string prefix = conda_prefix_for(step_, call, command.size() > 2 ? command.back() : "");
        if (prefix.empty()) return false;
        activate(shell.state().variables, tree, prefix);
        return true;
    }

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
            return run_script(text, process,
                              {call.program, call.arguments, "", contains(line, "sh") && is_dash("/bin/sh")},
                              matches("-*e*", line.back()));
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
        return run_script(
            *text, process,
            {name, words_after(call.arguments, at + (has(flags, "c") ? 2 : 1)), "", is_dash(call.program)},
            has(flags, "e"));
    }

    BuildStep& step_;
    /// The programs that changed files, and where. The shell's trace tells which of them run on every way.
    std::vector<std::pair<std::string, Strings>> changes_;
    /// Why the first program failed.
    std::string failure_;
};

}  // namespace

void follow_run(BuildStep& step, const std::string& script, Process process, const std::string& shell) {
    try {
        StepShell(step).follow(script, std::move(process), shell);
    } catch (const PastLimit& limit) {
        step.note(std::string("the rest of the step: ") + limit.what());
    }
}

}  // namespace imgcheck
