#include "preview/run_step.hpp"

#include "preview/step_syntax.hpp"
#include "registry/connection.hpp"
#include "shell/invocation.hpp"
#include "shell/marks.hpp"
#include "shell/shell.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

[[noreturn]] void fail_for_dash(const std::string& feature) {
    fail("the shell is dash, which does not know {}: choose bash with SHELL, or with a script's `#!` line", feature);
}

CallOutcome unknown_outcome() { return outcome_with(std::nullopt, unknown_text); }

/// What a program did to the files.
struct FileChange {
    std::string program;
    /// Where the trees differ, in few paths.
    Strings places;
    /// Without it, one of NVIDIA's libraries might be found that is not, or the other way round.
    bool moves_libraries = false;
};

FileChange change_since(const FileTree& earlier, const StageFiles& files, const std::string& program) {
    constexpr std::size_t depth_of_a_package = 6;
    static const Strings telling_names = libraries_spared_by();
    FileChange change{program};
    std::set<std::string> places;
    for (const LayerEntry& entry : files.changes_since(earlier).entries) {
        if (entry.kind == EntryKind::directory && earlier.exists(entry.path)) continue;
        Strings names = words(replace_all(entry.path, "/.wh.", "/"), "/");
        const bool is_record = entry.path == "/etc/ld.so.cache" || is_within(entry.path, "/var/lib");
        change.moves_libraries = change.moves_libraries || has(entry.path, "/.wh.") ||
                                 matches_any(telling_names, base_name(entry.path)) ||
                                 (earlier.entry(entry.path) && !is_record);
        names.resize(std::min(names.size(), depth_of_a_package));
        places.insert("/" + join(names, "/"));
    }
    change.places.assign(places.begin(), places.end());
    return change;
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

    void follow(const std::string& script, const Process& process, const Strings& shell) {
        const std::string program = tree.which(shell.front(), {"/bin", "/usr/bin"});
        const ExitStatus status = run_script(script, process, program, parse_shell_call(shell), {}).status;
        for (const auto& [event, feature] : bash_features_) {
            if (status.causes.vital.contains(event)) fail_for_dash(feature);
        }
        if (!status.is_expected && status.code.value_or(0) != 0) {
            if (!failure_.empty()) throw Error(failure_);
            step_.note("the rest of the step, which seems to fail");
            return;
        }
        if (!failure_.empty()) {
            step_.note("a command that fails without stopping the step: " + failure_, Unknown::Effect::none);
        }
        for (int number = 0; const auto& [name, places, moves_libraries] : changes_) {
            if (!status.causes.reached.contains(number++) && !places.empty()) {
                step_.note(fmt::format("whether `{}` runs; it was taken to", name), Unknown::Effect::changes, places)
                    .spared_libraries = moves_libraries ? Strings() : libraries_spared_by();
            }
        }
        for (const Unknown& unknown : unknowns) {
            if (unknown.paths.empty()) step_.note(replace_all(unknown.what, script_title(""), "the step"));
        }
    }

    CallOutcome run_program(ProgramCall raw) override {
        // Without `sudo`, its own absence is the failure.
        if (base_name(raw.arguments.front()) != "sudo" || !lacks_tool(step_, known_call(raw))) unwrap(raw);
        // In a script of the base, only a checksum may be kept of a program's name.
        if (std::string& name = raw.arguments.front(); !is_spelled_out(name) && !has(name, "/")) {
            const std::string path = search_path(name, raw.process, false);
            if (!path.empty()) name = base_name(path);
        }
        const StepCall call = known_call(raw);
        const bool is_clear = is_spelled_out(join(raw.arguments, ""));
        step_.result = {};
        try {
            if (const auto answer = is_clear ? answer_question(step_, call) : std::nullopt) return *answer;
            if (call.name == "find" || is_known(join(raw.arguments, "") + raw.process.directory)) {
                if (auto outcome = run_models({run_find, run_text_program}, call, raw)) return *outcome;
            }
            if (is_idle(raw.arguments)) return unknown_outcome();
            if (auto outcome = run_as_script(call, raw.process)) return *outcome;
            if (call.name == "source") {
                fail("the step's shell is dash, which has no `source`: write `.`, or choose bash with SHELL");
            }
            if (is_one_of(call.name, {"pushd", "popd", "declare", "shopt"}) && is_dash_at(tree, "/bin/sh")) {
                fail_for_dash("`" + call.name + "`");
            }
            require_runnable(step_, call);
            if (!is_known(call.name) || !is_known(call.directory)) give_up("a command whose words the step computes");
            if (std::optional<CallOutcome> outcome = run_model(call, raw)) return *outcome;
            if (!note_program(step_, call) && !follow_kept_script(call, raw.process)) {
                step_.note(fmt::format("what `{}` does", shortened(call.name, 40)));
            }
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

    Trace add_fault(const ScriptFault& fault, const Process& /*process*/) override {
        if (fault.kind != ScriptFault::Kind::bash_only) return {};
        const int event = -1 - static_cast<int>(bash_features_.size());
        bash_features_[event] = fault.subject;
        return {{event}, {event}};
    }

    bool may_differ(const std::string& path) const override {
        return ShellContext::may_differ(path) || step_.may_supply(path);
    }

    /// The pattern itself stands for the files that an unknown step may have made.
    Strings glob(const std::string& pattern) override {
        Strings found = ShellContext::glob(pattern);
        const std::string folder = dir_name(pattern.substr(0, pattern.find_first_of("*?[")));
        bool has_more = false;
        for (const Unknown& unknown : step_.unknowns) {
            for (const std::string& path : unknown.effect == Unknown::Effect::none ? Strings() : unknown.paths) {
                if (!has(path, "*") && dir_name(path) == folder && matches(pattern, path)) add_unique(found, path);
                has_more = has_more || (path != "/" && is_within(folder, path));
            }
        }
        if (has_more || (found.empty() && step_.may_supply(folder))) found.push_back(unescape_pattern(pattern));
        return found;
    }

    bool emulate(Shell& shell, const Strings& command) override {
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
        if (command.size() < 2 || !is_one_of(command.front(), {".", "source"})) return false;
        const std::string path = absolute_path(shell.state(), command[1]);
        if (tree.is_file(path) && matches_any({"*bashrc", "*profile"}, base_name(path))) {
            source_profile(shell, path);
        } else if (const std::optional<std::string> text = step_.files.read(path)) {
            shell.source(parse_step(*text), words_after(command, 2));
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
    std::optional<CallOutcome> run_model(const StepCall& call, const ProgramCall& raw) {
        // An installer may do without an unknown password.
        const auto is_usable = [](const std::string& word) { return is_known(word.substr(word.rfind('@') + 1)); };
        if (std::ranges::all_of(call.arguments, is_usable)) {
            return run_models(
                {run_file_program, run_system_program, run_source_editor, run_package_manager, run_download, run_git,
                 run_known_installer, run_wheel_builder, run_conda, run_uv, run_poetry, run_python_program, run_make},
                call, raw);
        }
        const bool is_of_system = is_one_of(call.name, {"make", "cmake", "ninja", "apt-get", "apt", "dnf", "yum"});
        if (contains(call.arguments, "install") && !is_of_system) {
            step_.result.places = {"/"};
            give_up("a command whose words the step computes");
        }
        return run_models({run_download, run_package_manager}, call, raw);
    }

    using Model = bool (*)(BuildStep&, const StepCall&);

    std::optional<CallOutcome> run_models(std::initializer_list<Model> models, const StepCall& call, ProgramCall raw) {
        const FileTree earlier = tree;
        const Model* model = find_first(models, [&](Model one) { return one(step_, call); });
        if (!model) return std::nullopt;
        const CallResult result = step_.result;
        const int number = static_cast<int>(changes_.size());
        changes_.push_back(change_since(earlier, step_.files, call.name));
        CallOutcome outcome = outcome_with(result.status, result.output.value_or(std::string(unknown_text)));
        // What a download that was not fetched leads to cannot be told.
        if (*model == run_download && !result.output) outcome = unknown_outcome();
        if (!result.prefix.empty()) activate(raw.process.variables, tree, result.prefix);
        Trace events{{number}, {}};
        std::string printed;
        for (const Strings& command : result.commands) {
            const ShellDepth level(*this);
            spend(shell_limits::command_cost);
            raw.arguments = command;
            outcome = run_program(raw);
            printed += outcome.output;
            events.reached.insert(outcome.status.causes.reached.begin(), outcome.status.causes.reached.end());
        }
        if (!result.commands.empty()) outcome.output = printed;
        if (*model == run_find) outcome.status = outcome_with(0, "").status;
        outcome.status.causes.reached = std::move(events.reached);
        return outcome;
    }

    /// Of a script in the base, only the shape and the paths are kept, so a failure in it may be none.
    bool follow_kept_script(const StepCall& call, const Process& process) {
        const std::string text(tree.text(call.program));
        const std::string earlier = failure_;
        const std::optional<CallOutcome> outcome = run_script_file(text, call, process);
        const bool has_failed = std::exchange(failure_, earlier) != earlier;
        return outcome && has(trim(text), "\n") && !has_failed && outcome->status.code.value_or(0) == 0;
    }

    std::optional<CallOutcome> run_script_file(const std::string& text, const StepCall& call, const Process& process) {
        const Strings line = words(text.starts_with("#!") ? before(text, "\n") : "", " \t/");
        if (std::ranges::none_of(line, is_shell_name)) return std::nullopt;
        return run_script(text, process, contains(line, "sh") ? "/bin/sh" : "", parse_shell_call({"sh", line.back()}),
                          {call.program, call.arguments});
    }

    /// `conda activate NAME`, `source activate NAME`, and the script that defines the former.
    bool emulate_activation(Shell& shell, const Strings& command) {
        if (command.size() < 2 || has(join(command, ""), unknown_text)) return false;
        const bool is_sourced = command[0] == "." || (command[0] == "source" && !shell.is_dash());
        StepCall call = known_call({{is_sourced ? "conda" : command[0]}, shell.state()});
        if (is_sourced) {
            const std::string file =
                tree.real_path(has(command[1], "/") ? absolute_path(shell.state(), command[1])
                                                    : search_path(command[1], shell.state(), false));
            const bool is_hook =
                matches("*/etc/profile.d/*.sh", file) && matches_any({"conda.sh", "*mamba.sh"}, base_name(file));
            const std::string root = is_hook ? std::string(before(file, "/etc/profile.d/")) : dir_name(dir_name(file));
            if ((!is_hook && base_name(file) != "activate") || !tree.exists(root + "/conda-meta")) return false;
            shell.assign("CONDA_EXE", call.program = root + "/bin/conda", true);
            if (is_hook) return true;
        } else if (!is_one_of(command[0], {"conda", "mamba", "micromamba"}) || command[1] != "activate") {
            return false;
        }
        const std::string prefix =
            recall_paths(conda_prefix_for(step_, call, command.size() > 2 ? command.back() : ""), "/");
        if (prefix.empty() || !is_known(prefix)) return false;
        activate(shell.state().variables, tree, prefix);
        return true;
    }

    CallOutcome run_script(const std::string& script, const Process& process, const std::string& program,
                           const ShellCall& given, ShellSettings settings) {
        settings.is_dash = is_dash_at(tree, program);
        settings.has_pipefail = !lacks_pipefail(tree, program);
        const ShellDepth level(*this);
        Shell shell(*this, process, settings);
        const bool is_interactive = has(given.flags, "i");
        if (is_interactive) shell.assign("PS1", "$ ");
        for (const std::string& file : startup_files(tree, process, given, !settings.is_dash, is_interactive)) {
            source_profile(shell, file);
        }
        if (has(given.flags, "e") || contains(given.options, "errexit")) shell.set_options({"-e"});
        spend(script.size());
        shell.source(parse_step(script), {});
        return shell.finish();
    }

    /// A profile sets variables. The programs that it asks install nothing, and their failures stop no step.
    void source_profile(Shell& shell, const std::string& path) {
        const Unknowns of_steps = step_.unknowns;
        const Unknowns of_shell = unknowns;
        const std::string failure = failure_;
        shell.source(parse_shell(step_.files.script_at(path)), {});
        std::tie(step_.unknowns, unknowns, failure_) = std::tie(of_steps, of_shell, failure);
    }

    StepCall known_call(const ProgramCall& raw) {
        const std::string first = without_guess(raw.arguments.front());
        StepCall call{base_name(first),
                      has(first, "/") ? absolute_path(raw.process, first) : search_path(first, raw.process, false),
                      words_after(raw.arguments, 1),
                      {},
                      without_guess(raw.process.directory),
                      raw.process.user};
        if (has(first, "/")) call.named_path = call.program;
        if (!tree.exists(call.program) && (call.program.empty() || !step_.may_supply(call.program))) {
            call.program.clear();
        }
        for (std::string& word : call.arguments) word = without_guess(word);
        for (const auto& [name, variable] : raw.process.variables) {
            if (!variable.items.empty()) call.environment.set(name, without_guess(variable.items.front()));
        }
        // What xargs reads becomes words, and those are taken as they were guessed.
        if (raw.input && (call.name == "xargs" ? is_spelled_out : is_known)(*raw.input)) {
            call.input = without_guess(*raw.input);
        }
        return call;
    }

    /// A shell with its text, or a script of the context.
    std::optional<CallOutcome> run_as_script(const StepCall& call, const Process& process) {
        if (!is_shell_name(call.name)) {
            require_execute_bit(step_, call);
            const bool is_script = tree.text(call.program).starts_with("#!");
            return run_script_file(is_script ? step_.files.read(call.program).value_or("") : "", call, process);
        }
        Strings command = call.arguments;
        command.insert(command.begin(), call.name);
        const ShellCall given = parse_shell_call(command);
        const bool has_text = has(given.flags, "c");
        const bool has_operand = !given.operands.empty() && !has(given.flags, "s");
        std::optional<std::string> text = call.input;
        if (has_operand) text = has_text ? given.operands.front() : step_.files.read(call.path(given.operands.front()));
        if (!text) return std::nullopt;
        const std::size_t own_words = (has_operand ? 1 : 0) + (has_text ? 1 : 0);
        return run_script(
            *text, process, call.program, given,
            {has_operand && !has_text ? given.operands.front() : call.name, words_after(given.operands, own_words)});
    }

    BuildStep& step_;
    /// The shell's trace tells which of them happen on every way.
    std::vector<FileChange> changes_;
    /// What dash was given of bash's language, by events below 0.
    std::map<int, std::string> bash_features_;
    /// Why the first program failed.
    std::string failure_;
};

}  // namespace

void follow_run(BuildStep& step, const std::string& script, const Process& process, const Strings& shell) {
    try {
        StepShell(step).follow(script, process, shell);
    } catch (const PastLimit& limit) {
        step.note(std::string("the rest of the step: ") + limit.what());
    }
}

}  // namespace imgcheck
