// Programs that run their arguments. Those that change the user or the variables are known by name, as are a few whose
// operands would otherwise hide an absent command. Any other is recognised by an argument that names a program.
#include "start/launcher.hpp"
#include "start/programs.hpp"
#include "start/users.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

struct WrapperSyntax {
    Strings names;
    /// The options that take the next word.
    Strings valued;
    /// The operands before the command.
    std::size_t operands = 0;
};

const WrapperSyntax* syntax_of(const std::string& name) {
    static const std::vector<WrapperSyntax> known{
        {{"tini*", "docker-init"}, {"-p", "-e"}},
        {{"dumb-init", "catatonit", "nohup", "setsid"}, {"-r", "--rewrite"}},
        {{"env"}, {"-u", "--unset", "-C", "--chdir"}},
        {{"nice"}, {"-n", "--adjustment"}},
        {{"stdbuf"}, {"-i", "-o", "-e"}},
        {{"timeout"}, {"-s", "--signal", "-k", "--kill-after"}, 1},
        {{"gosu", "su-exec"}, {}, 1},
        {{"sudo"}, {"-u", "--user", "-g", "--group", "-D", "--chdir", "-p", "-C"}},
        {{"su", "runuser"}, {"-u", "--user", "-c", "--command", "-s", "--shell", "-g", "--group"}},
        {{"setpriv"}, {"--reuid", "--regid", "--groups", "--inh-caps", "--ambient-caps", "--bounding-set"}}};
    return find_first(known, [&](const WrapperSyntax& one) { return matches_any(one.names, name); });
}

bool is_environment_manager(std::string_view name) {
    return is_one_of(name, {"conda", "mamba", "micromamba", "uv", "poetry", "pdm", "pixi", "pipenv", "hatch"});
}

using OptionValues = std::map<std::string, std::string>;

/// Moves the options at the front of `words` into `values`.
void take_options(Strings& words, const Strings& valued, OptionValues& values) {
    auto word = words.begin();
    for (bool goes_on = true; goes_on && word != words.end() && word->starts_with('-'); ++word) {
        goes_on = *word != "--";
        std::string& value = values[std::string(before(*word, "="))];
        value = contains(valued, *word) && word + 1 != words.end() ? *++word : std::string(after(*word, "="));
    }
    words.erase(words.begin(), word);
}

std::optional<std::string> value_of(const OptionValues& values, const Strings& names) {
    const std::string* given = find_first(names, [&](const std::string& name) { return values.contains(name); });
    return given ? std::optional(values.at(*given)) : std::nullopt;
}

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

bool is_known_wrapper(const std::string& name) { return syntax_of(name) || is_environment_manager(name); }

void Launcher::become(const std::string& user, Process& process) const {
    const std::optional<Account> account = find_account(tree, user);
    process.user = account ? account->identity : Identity{.name = "another user", .is_known = false};
    process.variables["HOME"] = {
        {account ? account->home : std::string(hidden_text)}, true, false, process.get("HOME")};
}

std::optional<ProgramCall> Launcher::unwrap(const ProgramCall& call, const std::string& path) {
    const std::string name = base_name(call.arguments.front());
    const WrapperSyntax* syntax = syntax_of(name);
    if (std::optional<ProgramCall> managed = unwrap_manager(call, path)) return managed;
    if (!syntax) {
        return is_python_name(name) || is_environment_manager(name) || !tree.find(path).elf()
                   ? std::nullopt
                   : unwrap_unknown(call, tree.find(path).elf());
    }

    Strings rest(call.arguments.begin() + 1, call.arguments.end());
    OptionValues options;
    take_options(rest, syntax->valued, options);
    std::optional<std::string> user = name == "env" ? std::nullopt : value_of(options, {"-u", "--user", "--reuid"});
    const bool runs_shell = name == "su" || (name == "runuser" && !user);
    if (!rest.empty() && (syntax->operands > 0 || runs_shell)) {
        if (name != "timeout") user = rest.front();
        rest.erase(rest.begin());
    }
    if (runs_shell) {
        take_options(rest, syntax->valued, options);
        const std::optional<std::string> text = value_of(options, {"-c", "--command"});
        rest = {value_of(options, {"-s", "--shell"}).value_or(tree.exists("/bin/bash") ? "/bin/bash" : "/bin/sh")};
        if (text) append(rest, {value_of(options, {"-", "-l", "--login"}) ? "-lc" : "-c", *text});
    }
    Shell shell(*this, call.process, {.script = call.script});
    Process& process = shell.state();
    if (name == "sudo" || runs_shell) {
        // These drop the library path unless the image's settings say otherwise.
        if (!process.get("LD_LIBRARY_PATH").empty()) {
            shell.assign("LD_LIBRARY_PATH", std::string(guess_mark) + process.get("LD_LIBRARY_PATH"));
        }
        user = user.value_or("root");
    }
    if (user) become(*user, process);
    // The groups that these give are not followed.
    if (value_of(options, {"--regid", "--groups", "--group"})) process.user.is_known = false;
    if (name == "env" && value_of(options, {"-i", "-", "--ignore-environment"})) {
        process.variables = {{"PATH", {{"/bin:/usr/bin"}, true}}};
    }
    if (name == "env") process.variables.erase(value_of(options, {"-u", "--unset"}).value_or(""));
    if (name == "env" || name == "sudo") take_assignments(rest, shell);
    const auto directory = name == "env" ? value_of(options, {"-C", "--chdir"}) : value_of(options, {"-D", "--chdir"});
    if (directory) process.directory = absolute_path(process, *directory);
    if (rest.empty()) return std::nullopt;
    return ProgramCall{std::move(rest), process, call.input, call.script, call.is_last, call.is_captured};
}

std::optional<ProgramCall> Launcher::unwrap_manager(ProgramCall call, const std::string& path) {
    const std::string name = base_name(call.arguments.front());
    const bool is_conda = is_one_of(name, {"conda", "mamba", "micromamba"});
    if (!is_environment_manager(name)) return std::nullopt;
    static const Strings valued = words(
        "-n --name -p --prefix -r --root-prefix --cwd --directory --project -C --python "
        "--with --extra --group --package --env-file -e --environment --manifest-path");
    Strings rest(call.arguments.begin() + 1, call.arguments.end());
    OptionValues options;
    take_options(rest, valued, options);
    if (rest.empty() || rest.front() != "run") return std::nullopt;
    rest.erase(rest.begin());
    take_options(rest, valued, options);
    if (rest.empty()) return std::nullopt;

    Shell shell(*this, call.process, {.script = call.script});
    Process& process = shell.state();
    if (const auto directory = value_of(options, {"--cwd", "--directory", "-C"})) {
        process.directory = absolute_path(process, *directory);
    }
    const std::string project = absolute_path(process, value_of(options, {"--project"}).value_or("."));
    const std::string chosen = process.get("UV_PROJECT_ENVIRONMENT");
    const std::string venv = join_path(project, chosen.empty() ? ".venv" : chosen);
    if (is_conda) {
        if (!path.empty() && name == "conda") shell.assign("CONDA_EXE", tree.real_path(path), true);
        activate_conda(shell,
                       value_of(options, {"-n", "--name", "-p", "--prefix"}).value_or(process.get("CONDA_PREFIX")));
    } else if (name == "pixi") {
        activate_conda(shell,
                       project + "/.pixi/envs/" + value_of(options, {"-e", "--environment"}).value_or("default"));
    } else if (tree.exists(venv + "/pyvenv.cfg")) {
        activate_virtual_environment(shell, venv);
    }
    if (!shell.state().is_live) return std::nullopt;
    const bool syncs = tree.exists(project + "/pyproject.toml") && !value_of(options, {"--no-sync", "--no-project"}) &&
                       process.get("UV_NO_SYNC").empty();
    if (name == "uv" && (syncs || options.contains("--with"))) {
        note_installer({{path}, process, {}, call.script}, Installer::python);
    }
    if (value_of(options, {"-m", "--module"})) rest.insert(rest.begin(), "-m");
    if (!is_conda && (rest.front().ends_with(".py") || rest.front() == "-m")) rest.insert(rest.begin(), "python");
    // The others make or find an environment as they run, and the command may be the name of a task.
    const bool is_ready =
        is_conda || (name != "pixi" && tree.exists(venv + "/pyvenv.cfg") && !options.contains("--with"));
    if (!is_ready && name != "pixi") rest.front().insert(0, guess_mark);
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
