// From a command line to the code that Python runs first.
#include "launchers/python_line.hpp"
#include "python/launch.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

ModuleFinder finder_for(const FileTree& tree, const Distributions& packages, const Python& python,
                        const PythonLine& command, const Environment& environment, const std::string& directory) {
    const bool reads_variables = command.reads_variables();
    const bool has_safe_path = reads_variables && !environment.get("PYTHONSAFEPATH").empty() &&
                               (!python.version || python.version >= Version{3, 11});
    std::string own;
    Strings first;
    const std::string script =
        command.entry == PythonLine::Entry::file ? tree.real_path(join_path(directory, command.target)) : "";
    if (tree.is_directory(script)) {
        own = script;
    } else if (!command.has_flag("IP") && !has_safe_path) {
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

/// The path of the script, if the command runs one that was installed as a tool.
std::string console_script_of(const PythonLine& command, const std::string& directory) {
    const std::string path = command.entry == PythonLine::Entry::file ? join_path(directory, command.target) : "";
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
std::optional<PythonLine> subcommand_of(const FileTree& tree, const std::string& console_script, PythonLine command) {
    if (console_script.empty() || command.arguments.empty() || !consists_of(command.arguments.front(), "-")) return {};
    command.target = console_script + "-" + command.arguments.front();
    command.arguments.erase(command.arguments.begin());
    const Node* file = tree.find(command.target).node;
    return file && file->body && !file->body->source_outline().empty() ? std::optional(command) : std::nullopt;
}

/// Returns the name of the installed tool that the command runs, if it is one.
std::string run_entry(ImportRun& run, const PythonLine& command, const std::string& directory) {
    if (command.target.empty()) {
        run.give_up("which code Python is given: it is computed, or was not kept of the script");
        return {};
    }
    if (command.entry == PythonLine::Entry::code) {
        run.run_code(command.target);
        return {};
    }
    if (command.entry == PythonLine::Entry::module) {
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
                         const std::vector<PythonLine>& chain, const Environment& environment,
                         const std::string& directory, const Launchers& launchers) {
    const PythonLine& last = chain.back();
    ImportRun run(tree, python, finder_for(tree, packages, python, last, environment, directory), directory);
    const bool asks_for_help = std::ranges::any_of(
        last.arguments, [](const std::string& word) { return is_one_of(word, {"-h", "--help", "--version"}); });
    if (asks_for_help) run.expect_early_exit();
    const auto is_switch = [](const auto& variable) { return variable.first.starts_with("USE_"); };
    if (std::ranges::any_of(environment.variables(), is_switch)) run.distrust_probes();
    if (!last.has_flag("S")) run.start_up();
    std::string tool;
    for (const PythonLine& command : chain) tool = run_entry(run, command, directory);
    if (!tool.empty() && !asks_for_help) {
        follow_launch(run, tree, {tool, last.arguments, environment, directory}, launchers);
    }
    ImportGraph graph = run.finish();
    graph.is_open_ended = graph.is_open_ended || last.has_flag("i") || runs_any_code(tool);
    return graph;
}

}  // namespace

bool steers_imports(std::string_view variable, const Launchers& launchers) {
    return matches_any({"PYTHON*", "USE_*"}, variable) ||
           std::ranges::any_of(launchers, [&](const LauncherSyntax& one) {
               return contains(one.application_variables, variable) || contains(one.settings_variables, variable);
           });
}

ImportGraph follow_command(const FileTree& tree, const Distributions& packages, const Python& python,
                           const Strings& arguments, const Environment& environment,
                           const std::string& working_directory, const Launchers& launchers) {
    const PythonLine command = PythonLine::parse(arguments);
    if (command.has_flag("Vh?")) return {};
    if (command.entry == PythonLine::Entry::prompt) return {.is_open_ended = true};
    const std::string directory = working_directory.empty() ? "/" : working_directory;
    std::vector chain{command};
    Strings followed;
    for (;;) {
        ImportGraph graph = follow_chain(tree, packages, python, chain, environment, directory, launchers);
        const std::string console_script = console_script_of(chain.back(), directory);
        const WatchedCall* handover = handover_in(graph, python, console_script, followed);
        if (!handover) return graph;
        const ImportedModule& caller = graph.at(handover->module);
        const auto next = subcommand_of(tree, console_script, chain.back());
        if (!next || chain.size() > most_handovers) {
            graph.handover = {
                .what = fmt::format("what `{}` may start with os.{} was not followed", caller.name, handover->function),
                .hides_application = handover->may_run_at_start || !caller.is_application,
                .settled_by = "give the command that it starts with `--entrypoint`"};
            return graph;
        }
        followed.push_back(caller.path);
        chain.push_back(*next);
    }
}

}  // namespace imgcheck
