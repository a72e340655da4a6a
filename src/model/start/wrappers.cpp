// Programs that run their arguments. Those that change the user or the variables are described as launchers, as are a
// few whose operands would otherwise hide an absent command. Any other is recognised by an argument that names a
// program.
#include "python/module_finder.hpp"
#include "python/start_steps.hpp"
#include "start/launcher.hpp"
#include "start/programs.hpp"
#include "start/users.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

void take_assignments(Strings& words, Shell& shell) {
    auto word = words.begin();
    for (; word != words.end() && has(*word, "="); ++word) {
        shell.assign(without_guess(before(*word, "=")), std::string(after(*word, "=")), true);
    }
    words.erase(words.begin(), word);
}

bool imports_any(const ElfFacts& elf, const Strings& patterns) {
    return std::ranges::any_of(elf.imports,
                               [&](const Import& one) { return matches_any(patterns, elf.symbol_of(one).name); });
}

/// Whether a program runs what it is given, going by the functions that it calls.
Answer may_run_programs(const std::string& name, const ElfFacts* elf) {
    if (is_one_of(name, {"mpirun", "mpiexec", "orterun", "prterun", "srun"})) return Answer::yes;
    if (!elf || elf->imports.empty()) return Answer::maybe;
    if (imports_any(*elf, {"exec[lv]*", "posix_spawn*"})) return Answer::yes;
    // With no way to look at a file, it can have no other use for a program's name.
    if (!imports_any(*elf, {"*open*", "*stat", "*stat64", "statx"}) && elf->needed.size() <= 1) return Answer::yes;
    return elf->needed.size() <= 1 && !imports_any(*elf, {"syscall", "system", "popen", "*fork"}) ? Answer::no
                                                                                                  : Answer::maybe;
}

}  // namespace

bool is_environment_manager(std::string_view name) {
    return is_one_of(name, {"conda", "mamba", "micromamba", "uv", "poetry", "pdm", "pixi", "pipenv", "hatch"});
}

void Launcher::become(const std::string& user, Process& process) const {
    const std::optional<Account> account = find_account(tree, user);
    process.user = account ? account->identity : Identity{.name = "another user", .is_known = false};
    process.variables["HOME"] = {
        {account ? account->home : std::string(hidden_text)}, true, false, process.get("HOME")};
}

void Launcher::apply_wrapper(const std::string& name, SortedWords& given, Shell& shell) {
    Process& process = shell.state();
    Strings& rest = given.operands;
    const auto doubt = [&](const std::string& variable) {
        if (!process.get(variable).empty()) shell.assign(variable, std::string(guess_mark) + process.get(variable));
    };
    const bool runs_shell = (name == "su" || name == "runuser") && !given.has_any({"-u", "--user"});
    if (runs_shell) {
        become(rest.empty() ? "root" : rest.front(), process);
        if (!rest.empty()) rest.erase(rest.begin());
        take_options(given, {"-c", "--command", "-s", "--shell"});
        rest = {given.last_value_of({"-s", "--shell"}).value_or(tree.exists("/bin/bash") ? "/bin/bash" : "/bin/sh")};
        const bool logs_in = given.has_any({"-", "-l", "--login"});
        if (const auto text = given.last_value_of({"-c", "--command"})) append(rest, {logs_in ? "-lc" : "-c", *text});
        if (logs_in) doubt("LD_LIBRARY_PATH");
    } else if (name == "sudo") {
        if (!given.has_any({"-u", "--user"})) become("root", process);
        // It drops these unless its settings say otherwise.
        doubt("LD_LIBRARY_PATH");
        doubt("PYTHONPATH");
        // Files that may have any name can add to those settings, and so can a script.
        const bool has_more = glob("/etc/sudoers.d/*").size() > (tree.exists("/etc/sudoers.d/README") ? 1U : 0U);
        const auto is_setting = [](const std::string& path) { return path.starts_with("/etc/sudoers"); };
        const std::string secure_path(tree.text("/etc/sudoers"));
        if (!secure_path.empty() && (has_more || std::ranges::any_of(written, is_setting))) {
            doubt("PATH");
        } else if (!secure_path.empty()) {
            shell.assign("PATH", secure_path, true);
        }
    } else if (name == "env") {
        if (given.has_any({"-i", "-", "--ignore-environment"})) {
            process.variables = {{"PATH", {{"/bin:/usr/bin"}, true}}};
        }
        for (const std::string& variable : given.values_of({"-u", "--unset"})) process.variables.erase(variable);
    }
    if (name == "env" || name == "sudo") take_assignments(rest, shell);
    // The groups that these give are not followed.
    if (given.has_any({"--regid", "--groups", "--group"})) process.user.is_known = false;
}

std::optional<ProgramCall> Launcher::unwrap(const ProgramCall& call, const std::string& path) {
    const std::string name = base_name(call.arguments.front());
    const LauncherSyntax* syntax = find_launcher(launchers_, name);
    if (is_environment_manager(name)) return unwrap_manager(call, path);
    if (!syntax) {
        return is_python_name(name) || !tree.find(path).elf() ? std::nullopt
                                                              : unwrap_unknown(call, tree.find(path).elf());
    }
    std::optional<SortedWords> given = syntax->sort({call.arguments.begin() + 1, call.arguments.end()});
    if (syntax->runs != LauncherSyntax::Runs::command || !given) return std::nullopt;
    Strings& rest = given->operands;
    if (rest.size() < syntax->skipped_operands) return std::nullopt;

    Shell shell(*this, call.process, {.script = call.script});
    Process& process = shell.state();
    const auto user = syntax->has_user_operand ? rest.front() : given->last_value_of(syntax->user_options);
    if (user) become(*user, process);
    rest.erase(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(syntax->skipped_operands));
    apply_wrapper(name, *given, shell);
    if (const auto directory = given->last_value_of(syntax->directory_options)) {
        process.directory = absolute_path(process, *directory);
    }
    if (rest.empty()) return std::nullopt;
    return ProgramCall{std::move(rest), process, call.input, call.script, call.is_last, call.is_captured};
}

bool Launcher::prepare_uv(Shell& shell, const SortedWords& given, const ProgramCall& call, const std::string& path) {
    Process& process = shell.state();
    for (const std::string& file :
         words(join(given.values_of({"--env-file"}), " ") + " " + process.get("UV_ENV_FILE"))) {
        // A variable that is set already wins.
        const ShellVariables earlier = process.variables;
        shell.run_text("set -a; if . " + shell_quote(absolute_path(process, file)) + "; then :; fi; set +a");
        for (const auto& [name, variable] : earlier) process.variables[name] = variable;
    }
    std::string project = absolute_path(process, given.last_value_of({"--project"}).value_or("."));
    const std::string start = project;
    while (project != "/" && !tree.exists(project + "/pyproject.toml")) project = dir_name(project);
    const bool has_project = tree.exists(project + "/pyproject.toml") && !given.has_any({"--no-project"});
    const std::string chosen = process.get("UV_PROJECT_ENVIRONMENT");
    std::string venv = join_path(has_project ? project : start, chosen.empty() || !has_project ? ".venv" : chosen);
    if ((!has_project || given.has_any({"--active"})) && !process.get("VIRTUAL_ENV").empty()) {
        venv = process.get("VIRTUAL_ENV");
    }
    const bool has_venv = tree.exists(venv + "/pyvenv.cfg");
    if (has_venv) activate_virtual_environment(shell, venv);

    const bool adds = given.has_any({"--with", "-w", "--with-requirements", "--with-editable", "--isolated"}) ||
                      lists_needs(outline_at(tree, absolute_path(process, given.operands.front())));
    const bool installs = adds || (has_project && !given.has_any({"--no-sync"}) && process.get("UV_NO_SYNC").empty());
    if (installs) {
        Process there = process;
        there.directory = has_project ? project : start;
        note_installer({{path.empty() ? "uv" : path}, there, {}, call.script}, Installer::python,
                       "as the container starts, which needs the network and a writable cache");
    }
    return has_venv || installs;
}

std::optional<ProgramCall> Launcher::unwrap_manager(ProgramCall call, const std::string& path) {
    static const LauncherSyntax syntax{
        .subcommands = {"run"},
        .value_options = words(
            "--name -p --prefix -r --root-prefix --cwd --directory --project -C --python -w --with* "
            "--extra --*group --package --env-file -e --environment --manifest-path --cache-dir --*index --*url")};
    const std::string name = base_name(call.arguments.front());
    const bool is_conda = is_one_of(name, {"conda", "mamba", "micromamba"});
    LauncherSyntax own = syntax;
    (is_conda ? own.value_options : own.flags).emplace_back("-n");
    own.flags.emplace_back("--no-index");
    std::optional<SortedWords> given = own.sort({call.arguments.begin() + 1, call.arguments.end()});
    if (!given || given->operands.empty()) return std::nullopt;

    Shell shell(*this, call.process, {.script = call.script});
    Process& process = shell.state();
    if (const auto directory = given->last_value_of({"--cwd", "--directory", "-C"})) {
        process.directory = absolute_path(process, *directory);
    }
    const std::string project = absolute_path(process, given->last_value_of({"--project"}).value_or("."));
    // The others may make or find an environment as they run, and the command may be the name of a task.
    bool is_ready = true;
    if (is_conda) {
        if (!path.empty() && name == "conda") shell.assign("CONDA_EXE", tree.real_path(path), true);
        activate_conda(shell,
                       given->last_value_of({"-n", "--name", "-p", "--prefix"}).value_or(process.get("CONDA_PREFIX")));
    } else if (name == "pixi") {
        activate_conda(shell,
                       project + "/.pixi/envs/" + given->last_value_of({"-e", "--environment"}).value_or("default"));
    } else if (name == "uv") {
        is_ready = prepare_uv(shell, *given, call, path);
    } else {
        is_ready = tree.exists(project + "/.venv/pyvenv.cfg");
        if (is_ready) activate_virtual_environment(shell, project + "/.venv");
    }
    if (!shell.state().is_live) return std::nullopt;
    Strings& rest = given->operands;
    if (given->has_any({"-m", "--module"})) rest.insert(rest.begin(), "-m");
    if (!is_conda && (rest.front().ends_with(".py") || rest.front() == "-m")) rest.insert(rest.begin(), "python");
    if (!is_ready) rest.front().insert(0, guess_mark);
    if (!is_conda && !has(rest.front(), "/") && search_path(without_guess(rest.front()), process, true).empty()) {
        rest.front() = unknown_text;
    }
    return ProgramCall{std::move(rest), process, call.input, call.script, call.is_last, call.is_captured};
}

std::optional<ProgramCall> Launcher::unwrap_unknown(ProgramCall call, const ElfFacts* wrapper) {
    const Answer runs = may_run_programs(base_name(call.arguments.front()), wrapper);
    for (auto word = call.arguments.begin() + 1; runs != Answer::no && word != call.arguments.end(); ++word) {
        // Launchers pass variables on in ways of their own.
        if (const std::string variable(before(*word, "=")); has(*word, "=") && matches_any(steering, variable)) {
            call.process.variables[variable] = {
                {std::string(guess_mark).append(after(*word, "="))}, true, false, {}, script_title(call.script)};
        }
        if (word->empty() || word->starts_with('-') || has(*word, "=") || has(*word, " ")) continue;
        const std::string path =
            has(*word, "/") ? absolute_path(call.process, *word) : search_path(*word, call.process, true);
        const ElfFacts* elf = tree.find(path).elf();
        const bool is_program = elf ? elf->is_program() && elf != wrapper && !has(base_name(path), ".so")
                                    : tree.text(path).starts_with("#!");
        if (!is_program || !tree.is_executable(path) || is_utility(base_name(path))) continue;
        // A bare word is more often a subcommand, as in `tool serve`, than a program that happens to have its name.
        const bool is_interpreter = is_python_name(base_name(path)) || is_shell_name(base_name(path));
        const bool is_evident = (is_interpreter && word + 1 != call.arguments.end()) || word[-1] == "--";
        if (runs == Answer::maybe && !is_evident && !has(*word, "/") && wrapper) continue;
        if (!wrapper || (runs == Answer::maybe && !is_evident)) word->insert(0, guess_mark);
        call.arguments.erase(call.arguments.begin(), word);
        return call;
    }
    return std::nullopt;
}

}  // namespace imgcheck
