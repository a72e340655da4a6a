// conda's activation is done by conda itself, so it cannot be read from a script. This is what it does.
#include "start/launcher.hpp"
#include "start/programs.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

void put_first_on_path(Shell& shell, const std::string& directory, const std::string& replaced) {
    Strings entries = split(shell.state().get("PATH"), ":");
    if (const auto old = std::ranges::find(entries, replaced); old != entries.end()) entries.erase(old);
    entries.insert(entries.begin(), directory);
    shell.assign("PATH", join(entries, ":"), true);
}

}  // namespace

void activate_virtual_environment(Shell& shell, const std::string& prefix) {
    put_first_on_path(shell, prefix + "/bin", prefix + "/bin");
    shell.assign("VIRTUAL_ENV", prefix, true);
}

std::string Launcher::conda_prefix(const Process& process, const std::string& name_or_prefix) {
    if (has(name_or_prefix, "/")) return recall_paths(absolute_path(process, name_or_prefix), "/");
    if (!conda_roots_) {
        conda_roots_.emplace();
        for (const char* pattern : {"/opt/*", "/*", "/root/*", "/home/*/*", "/usr/local/*"}) {
            for (const char* marker : {"/conda-meta", "/envs"}) {
                for (const std::string& path : tree.glob(std::string(pattern) + marker)) {
                    conda_roots_->push_back(dir_name(path));
                }
            }
        }
    }
    Strings roots{dir_name(dir_name(process.get("CONDA_EXE"))), process.get("MAMBA_ROOT_PREFIX"),
                  dir_name(dir_name(tree.real_path(search_path("conda", process, true))))};
    append(roots, *conda_roots_);
    spend(roots.size());
    for (const std::string& root : roots) {
        const bool is_base = name_or_prefix.empty() || name_or_prefix == "base";
        std::string prefix = is_base ? root : root + "/envs/" + recall_name(root + "/envs", name_or_prefix);
        if (root.starts_with('/') && tree.exists(prefix + "/conda-meta")) return prefix;
    }
    return {};
}

void Launcher::activate_conda(Shell& shell, const std::string& name_or_prefix) {
    const std::string prefix = conda_prefix(shell.state(), without_guess(name_or_prefix));
    if (prefix.empty() || !tree.exists(prefix + "/conda-meta")) {
        // It may be mounted, or made by the script.
        if (name_or_prefix.empty() || name_or_prefix == "base") return;
        shell.mark_all_unclear();
        note_writing(current_script, "the activation of an environment that is absent", {"/"}, Unknown::Effect::adds);
        return;
    }
    const std::string active = shell.state().get("CONDA_PREFIX");
    put_first_on_path(shell, prefix + "/bin", active.empty() ? prefix + "/bin" : active + "/bin");
    if (is_guess(name_or_prefix)) shell.assign("PATH", std::string(guess_mark) + shell.state().get("PATH"));
    shell.assign("CONDA_PREFIX", prefix, true);
    shell.assign("CONDA_DEFAULT_ENV", has(prefix, "/envs/") ? base_name(prefix) : "base", true);
    for (const std::string& file : glob(escape_pattern(prefix) + "/etc/conda/env_vars.d/*.json")) {
        if (!tree.text(file).empty()) shell.source(file);
    }
    if (!tree.text(prefix + "/conda-meta/state").empty()) shell.source(prefix + "/conda-meta/state");
    for (const std::string& script : glob(escape_pattern(prefix) + "/etc/conda/activate.d/*.sh")) shell.source(script);
}

bool Launcher::emulate_conda(Shell& shell, const Strings& command) {
    const ShellState& state = shell.state();
    const std::string& name = command.front();
    if (!state.has_conda_hook && !state.functions.contains(name) && state.unclear_script.empty()) {
        if (search_path(name, state, true).empty()) return false;
        shell.fail_command({ScriptFault::Kind::no_conda_hook, name});
        // If that ends the script, what follows is judged as it was meant.
        if (!shell.heeds_status()) return true;
    }
    const ExitStatus status = state.status;
    const bool has_target = command.size() > 2 && !command.back().starts_with('-');
    if (command[1] == "activate") activate_conda(shell, has_target ? command.back() : "");
    shell.state().status = status;
    return true;
}

bool Launcher::emulate(Shell& shell, const Strings& command) {
    if (command.front() == conda_hook_command) return shell.state().has_conda_hook = true;
    if (command.size() < 2) return false;
    const std::string& name = command.front();
    const bool has_target = command.size() > 2 && !command.back().starts_with('-');
    if (is_one_of(name, {"conda", "mamba", "micromamba"}) && is_one_of(command[1], {"activate", "deactivate"})) {
        return emulate_conda(shell, command);
    }
    if ((name != "." && (name != "source" || shell.is_dash())) || is_guess(command[1])) return false;
    const std::string file = base_name(command[1]);
    const std::string path =
        has(command[1], "/") ? absolute_path(shell.state(), command[1]) : search_path(file, shell.state(), false);
    const std::string prefix = dir_name(dir_name(tree.real_path(path)));
    if (is_known(path) && !tree.exists(path) && !has(file, "completion")) return false;
    if (is_one_of(file, {"conda.sh", "mamba.sh", "micromamba.sh"})) shell.state().has_conda_hook = true;
    if (file == "activate" && tree.exists(prefix + "/conda-meta")) {
        shell.state().has_conda_hook = true;
        if (tree.exists(prefix + "/bin/conda")) shell.assign("CONDA_EXE", prefix + "/bin/conda", true);
        activate_conda(shell, has_target ? command.back() : prefix);
    } else if (file == "activate" && tree.text(path).empty() && tree.exists(dir_name(dir_name(path)) + "/pyvenv.cfg")) {
        activate_virtual_environment(shell, dir_name(dir_name(path)));
    } else if (file == "conda.sh") {
        shell.assign("CONDA_EXE", dir_name(dir_name(dir_name(path))) + "/bin/conda", true);
    } else {
        // These only define functions, and are long.
        return is_one_of(file, {"mamba.sh", "micromamba.sh"}) || has(file, "completion") ||
               has(path, "/bash-completion/") || has(path, "/bash_completion.d/");
    }
    return true;
}

}  // namespace imgcheck
