// From a command line to the code that Python runs first, and to the application that a launcher is told to run.
#include "python/import_run.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

struct PythonCommand {
    enum class Entry : std::uint8_t { prompt, file, module, code };
    Entry entry = Entry::prompt;
    std::string target;
    Strings arguments;
    /// The interpreter's own one-letter options.
    std::string flags;

    bool has_flag(std::string_view letters) const { return flags.find_first_of(letters) != std::string::npos; }
};

PythonCommand parse_python_command(const Strings& words) {
    PythonCommand command;
    std::size_t at = 1;
    for (; at < words.size() && words[at].size() > 1 && words[at][0] == '-' &&
           command.entry == PythonCommand::Entry::prompt;
         ++at) {
        const std::string& word = words[at];
        if (word.starts_with("--")) {
            if (word == "--check-hash-based-pycs") ++at;
            if (word == "--version" || word.starts_with("--help")) command.flags += 'V';
            continue;
        }
        const std::size_t with_value = word.find_first_of("cmWX");
        command.flags += word.substr(0, with_value);
        if (with_value == std::string::npos) continue;
        std::string value = word.substr(with_value + 1);
        if (value.empty() && ++at < words.size()) value = words[at];
        if (word[with_value] == 'W' || word[with_value] == 'X') continue;
        command.entry = word[with_value] == 'c' ? PythonCommand::Entry::code : PythonCommand::Entry::module;
        command.target = std::move(value);
    }
    if (command.entry == PythonCommand::Entry::prompt && at < words.size() && words[at] != "-") {
        command.entry = PythonCommand::Entry::file;
        command.target = words[at++];
    }
    for (; at < words.size(); ++at) command.arguments.push_back(words[at]);
    return command;
}

ModuleFinder finder_for(const FileTree& tree, const Distributions& packages, const Python& python,
                        const PythonCommand& command, const Environment& environment, const std::string& directory) {
    const bool reads_variables = !command.has_flag("EI");
    std::string own;
    Strings first;
    const std::string script =
        command.entry == PythonCommand::Entry::file ? tree.real_path(join_path(directory, command.target)) : "";
    if (tree.is_directory(script)) {
        own = script;
    } else if (!command.has_flag("IP") && (!reads_variables || environment.get("PYTHONSAFEPATH").empty())) {
        own = script.empty() ? directory : dir_name(script);
    }
    for (const std::string& entry : reads_variables ? environment.entries("PYTHONPATH") : Strings()) {
        first.push_back(join_path(directory, entry));
    }
    Strings sites = command.has_flag("S") ? Strings() : python.site_path;
    if (command.has_flag("sI")) {
        std::erase_if(sites, [&](const std::string& site) { return contains(python.user_site_path, site); });
    }
    return {tree, packages, python, own, first, sites};
}

bool runs_any_code(std::string_view tool) {
    return matches_any({"jupyter*", "ipython*", "IPython", "ipykernel*", "notebook*", "nbclassic", "marimo", "voila",
                        "papermill", "code", "asyncio", "[bp]*python", "pytest", "py.test", "unittest"},
                       tool);
}

/// What these run is not run by their own interpreter.
bool has_own_environments(std::string_view tool) {
    return is_one_of(tool,
                     {"poetry", "pipenv", "pdm", "hatch", "conda", "mamba", "pipx", "tox", "nox", "uv", "rye", "pixi"});
}

/// Follows what the arguments of an installed tool name, by the conventions that launchers share.
class Launch {
public:
    Launch(ImportRun& run, const FileTree& tree, std::string tool, const Strings& arguments,
           const Environment& environment, const std::string& directory)
        : run_(run), tree_(tree), tool_(std::move(tool)), directories_{directory} {
        has_own_variables_ = std::ranges::any_of(environment.variables(), [&](const auto& variable) {
            return matches_any({"*CORN_APP_DIR", "*CORN_CMD_ARGS"}, variable.first);
        });
        for (const std::string& argument : arguments) {
            const bool has_value = argument.starts_with("--") && has(argument, "=");
            words_.emplace_back(has_value ? before(argument, "=") : argument);
            if (has_value) words_.emplace_back(after(argument, "="));
            // --chdir, --app-dir, --workdir, --pythonpath
            const std::string option = words_.size() > 1 ? words_[words_.size() - 2] : "";
            if (matches_any({"--*dir", "--*path"}, option)) {
                directories_.insert(directories_.begin(), join_path(directory, words_.back()));
            }
        }
    }

    void follow() {
        if (has_own_environments(tool_)) return;
        // A tool that runs a file says so in its name or its subcommand, as `horovodrun` and `streamlit run` do.
        const bool starts_process = tool_.ends_with("run") || tool_.ends_with("launch") || contains(words_, "launch");
        const bool is_runner = starts_process || (!words_.empty() && is_one_of(words_[0], {"run", "serve", "dev"}));
        std::string absent;
        for (std::size_t at = 0; at < words_.size(); ++at) {
            const std::string& word = words_[at];
            const std::string option = at > 0 ? words_[at - 1] : "";
            if (matches_any({"python", "python[23]*"}, base_name(word))) return;  // a process of its own
            if (word.ends_with(".py") && !is_one_of(option, {"-c", "--config"})) {
                const bool is_certain =
                    is_runner && !contains(words_, "--no-python") && !contains(words_, "--no_python");
                return follow_file(word, starts_process ? Truth::yes : Truth::unknown, is_certain);
            }
            if (starts_process && is_one_of(option, {"-m", "--module"}) && !word.empty() && consists_of(word, ".") &&
                (is_module(word) || is_module(word + ".__main__") ||
                 is_one_of(tool_, {"torchrun", "torch.distributed.run"}))) {
                return run_.run_module(word, true);
            }
            const std::string module(before(word, ":"));
            const bool is_application = is_one_of(option, {"-A", "--app"});
            const bool names_object = has(word, ":") && is_variable_name(before(before(after(word, ":"), "("), "."));
            if (is_application && follow_application(module)) return;
            if (names_object && is_module(module) && !matches_any({"*-class", "-k", "*config*", "-c"}, option)) {
                return run_.import_entry(module, true);
            }
            if (names_object && consists_of(module, ".") &&
                !matches_any({"*-class", "-k", "*config*", "-c", "-b", "--bind", "--host"}, option)) {
                absent = module;
            }
        }
        if (!tool_.ends_with("corn") && !starts_process) return;
        if (!absent.empty() && tool_.ends_with("corn")) return lack_application(absent);
        if (tool_.ends_with("corn") || contains(words_, "")) {
            run_.give_up(fmt::format("which application {} runs", tool_));
        }
    }

private:
    void follow_file(const std::string& word, Truth is_main, bool is_certain) {
        const std::string path = join_path(directories_.back(), word);
        if (tree_.is_file(path)) run_.finder().add_directory(dir_name(tree_.real_path(path)), true);
        if (!run_.run_file(path, is_main, is_certain) && is_certain) run_.lack_script(path);
    }

    void lack_application(const std::string& module) {
        // A server's own settings may name another directory.
        const auto names_settings = [](const std::string& word) {
            return is_one_of(word, {"-c", "--config", "--env-file"});
        };
        if (has_own_variables_ || std::ranges::any_of(words_, names_settings) ||
            tree_.exists(join_path(directories_.back(), tool_ + ".conf.py"))) {
            run_.note_computed_path(fmt::format("the configuration of {}", tool_));
        }
        for (const std::string& directory : directories_) run_.finder().add_directory(directory, true);
        run_.import_entry(module, true);
        run_.expect_any_code();
    }

    /// `package`, `package.module` or `package.module.object`.
    bool follow_application(const std::string& name) {
        const std::string module = is_module(name) ? name : name.substr(0, name.rfind('.'));
        if (!is_module(module)) return false;
        run_.import_entry(module, true);
        // A tool that is given a package looks there for a module of its own name.
        if (is_module(module + "." + tool_)) run_.import_entry(module + "." + tool_, false);
        return true;
    }

    /// Puts the directory that holds it on sys.path, as the launcher will.
    bool is_module(const std::string& name) {
        if (name.empty() || !consists_of(name, ".")) return false;
        ModuleFinder& finder = run_.finder();
        const auto is_whole = [&](FoundModule found) {
            for (const std::string& part : words(after(name, "."), ".")) found = finder.find_in(found.locations, part);
            return !found.path.empty();
        };
        for (const std::string& directory : directories_) {
            if (!is_whole(finder.find_in({directory}, before(name, ".")))) continue;
            finder.add_directory(directory, true);
            return true;
        }
        return is_whole(finder.find_top(before(name, ".")));
    }

    ImportRun& run_;
    const FileTree& tree_;
    std::string tool_;
    Strings words_;
    /// The working directory comes last.
    Strings directories_;
    bool has_own_variables_ = false;
};

/// The path of the script, if the command runs one that was installed as a tool.
std::string console_script_of(const PythonCommand& command, const std::string& directory) {
    const std::string path = command.entry == PythonCommand::Entry::file ? join_path(directory, command.target) : "";
    return dir_name(path).ends_with("/bin") && !path.ends_with(".py") ? path : "";
}

/// The first call that may put another program in this one's place: in the application, or in the module that is a
/// console script's body. Those in the files `followed` do not count.
const WatchedCall* handover_in(const ImportGraph& graph, const Python& python, const std::string& console_script,
                               const Strings& followed) {
    return find_first(graph.calls, [&](const WatchedCall& call) {
        if (!replaces_process(call.function)) return false;
        const ImportedModule& module = graph.at(call.module);
        if (contains(followed, module.path)) return false;
        if (module.is_application) return true;
        const auto holds_it = [&](const std::string& site) { return is_within(module.path, site); };
        return !console_script.empty() && module.importer >= 0 && graph.at(module.importer).path == console_script &&
               std::ranges::any_of(python.site_path, holds_it);
    });
}

/// The command that `TOOL WORD` hands over to, if a Python script `TOOL-WORD` lies beside it, as for `jupyter lab`.
std::optional<PythonCommand> subcommand_of(const FileTree& tree, const std::string& console_script,
                                           PythonCommand command) {
    if (console_script.empty() || command.arguments.empty() || !consists_of(command.arguments.front(), "-")) return {};
    command.target = console_script + "-" + command.arguments.front();
    command.arguments.erase(command.arguments.begin());
    const Node* file = tree.find(command.target).node;
    return file && file->body && !file->body->source_outline().empty() ? std::optional(command) : std::nullopt;
}

/// Returns the name of the installed tool that the command runs, if it is one.
std::string run_entry(ImportRun& run, const PythonCommand& command, const std::string& directory) {
    if (command.target.empty()) {
        run.give_up("which code Python is given: it is computed, or was not kept of the script");
        return {};
    }
    if (command.entry == PythonCommand::Entry::code) {
        run.run_code(command.target);
        return {};
    }
    if (command.entry == PythonCommand::Entry::module) {
        const FoundModule top = run.finder().find_top(before(command.target, "."));
        const bool is_tool = run.finder().is_library(top.locations.empty() ? top.path : top.locations.front());
        run.run_module(command.target, true);
        return is_tool ? command.target : "";
    }
    const std::string path = join_path(directory, command.target);
    if (!run.run_file(path, Truth::yes, true)) run.lack_script(path);
    return console_script_of(command, directory).empty() ? "" : base_name(path);
}

/// Each costs another run of the imports.
constexpr std::size_t most_handovers = 4;

/// Each command but the last hands over to the next.
ImportGraph follow_chain(const FileTree& tree, const Distributions& packages, const Python& python,
                         const std::vector<PythonCommand>& chain, const Environment& environment,
                         const std::string& directory) {
    const PythonCommand& last = chain.back();
    ImportRun run(tree, python, finder_for(tree, packages, python, last, environment, directory), directory);
    const bool asks_for_help = std::ranges::any_of(
        last.arguments, [](const std::string& word) { return is_one_of(word, {"-h", "--help", "--version"}); });
    if (asks_for_help) run.expect_early_exit();
    const auto is_switch = [](const auto& variable) { return variable.first.starts_with("USE_"); };
    if (std::ranges::any_of(environment.variables(), is_switch)) run.distrust_probes();
    if (!last.has_flag("S")) run.start_up();
    std::string tool;
    for (const PythonCommand& command : chain) tool = run_entry(run, command, directory);
    if (!tool.empty() && !asks_for_help) Launch(run, tree, tool, last.arguments, environment, directory).follow();
    ImportGraph graph = run.finish();
    graph.is_open_ended = graph.is_open_ended || last.has_flag("i") || runs_any_code(tool);
    return graph;
}

}  // namespace

bool steers_imports(std::string_view variable) { return matches_any({"PYTHON*", "*CORN_*", "USE_*"}, variable); }

ImportGraph follow_command(const FileTree& tree, const Distributions& packages, const Python& python,
                           const Strings& arguments, const Environment& environment,
                           const std::string& working_directory) {
    const PythonCommand command = parse_python_command(arguments);
    if (command.has_flag("Vh?")) return {};
    if (command.entry == PythonCommand::Entry::prompt) return {.is_open_ended = true};
    const std::string directory = working_directory.empty() ? "/" : working_directory;
    std::vector chain{command};
    Strings followed;
    for (;;) {
        ImportGraph graph = follow_chain(tree, packages, python, chain, environment, directory);
        const std::string console_script = console_script_of(chain.back(), directory);
        const WatchedCall* handover = handover_in(graph, python, console_script, followed);
        if (!handover) return graph;
        const ImportedModule& caller = graph.at(handover->module);
        const auto next = subcommand_of(tree, console_script, chain.back());
        if (!next || chain.size() > most_handovers) {
            graph.unknowns.push_back({.what = fmt::format("what `{}` may start with os.{} was not followed",
                                                          caller.name, handover->function),
                                      .hides_application = handover->may_run_at_start || !caller.is_application,
                                      .settled_by = "give the command that it starts with `--entrypoint`"});
            return graph;
        }
        followed.push_back(caller.path);
        chain.push_back(*next);
    }
}

}  // namespace imgcheck
