#include "python/launch.hpp"

#include <ranges>

#include "launchers/python_line.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using Runs = LauncherSyntax::Runs;

/// What these run is not run by their own interpreter.
bool has_own_environments(std::string_view tool) {
    return is_one_of(tool,
                     {"poetry", "pipenv", "pdm", "hatch", "conda", "mamba", "pipx", "tox", "nox", "uv", "rye", "pixi"});
}

/// `module:object`, also with a call or an attribute after it.
bool names_object(std::string_view word) {
    return has(word, ":") && is_variable_name(before(before(after(word, ":"), "("), "."));
}

class Launch {
public:
    Launch(ImportRun& run, const FileTree& tree, const ToolRun& tool)
        : run_(run), tree_(tree), tool_(tool), directories_{tool.directory} {}

    void follow_described(const LauncherSyntax& launcher) {
        const std::optional<SortedWords> given = launcher.sort(tool_.arguments);
        if (!given) return contains(tool_.arguments, "") ? give_up() : void();
        if (const auto moved = given->last_value_of(launcher.directory_options)) {
            directories_ = {join_path(tool_.directory, *moved), tool_.directory};
        }
        const std::string here = directories_.front();
        for (const std::string& entry : words(join(given->values_of(launcher.path_options), ","), ",")) {
            directories_.insert(directories_.begin(), join_path(here, entry));
        }
        const bool has_settings = has_own_settings(launcher, *given, here);
        std::optional<std::string> application = named_application(launcher, *given);
        for (const std::string& file : has_settings ? Strings() : launcher.default_files) {
            if (!application && tree_.is_file(join_path(here, file))) application = file;
        }
        // All the directories that it is told of are searched, not only the one that holds the application.
        for (const std::string& directory : std::views::reverse(directories_)) {
            if (directory != tool_.directory) run_.finder().add_directory(directory, true);
        }
        if (!application || application->empty()) return follow_conventions() ? void() : give_up();
        if (launcher.runs == Runs::script) return follow_script(launcher, *given, *application);

        std::string module(before(*application, ":"));
        if (launcher.takes_files) {
            module = module_of_file(join_path(here, module));
            if (module.empty()) return;
        }
        if (launcher.takes_dotted_object && !has(*application, ":") && has(module, ".") && !is_module(module)) {
            module.erase(module.rfind('.'));
        }
        if (!consists_of(module, "./-")) return give_up();
        if (!is_module(module)) return lack_application(module, has_settings);
        run_.import_entry(module, true);
        const std::string inner = module + "." + launcher.inner_module;
        if (!launcher.inner_module.empty() && !has(*application, ":") && is_module(inner)) {
            run_.import_entry(inner, true);
        }
    }

    /// False if its words name nothing to run.
    bool follow_conventions() {
        const Strings all = split_words();
        const std::string& name = tool_.name;
        // A tool that runs a file says so in its name or its subcommand, as `horovodrun` and `serve run` do.
        const bool starts_process = name.ends_with("run") || name.ends_with("launch") || contains(all, "launch");
        const bool is_runner = starts_process || (!all.empty() && is_one_of(all[0], {"run", "serve", "dev"}));
        for (std::size_t at = 0; at < all.size(); ++at) {
            const std::string& word = all[at];
            const std::string option = at > 0 ? all[at - 1] : "";
            if (is_python_name(base_name(word)) && at + 1 < all.size() && !matches("--*python*", option)) {
                give_up();
            } else if (word.ends_with(".py") && !is_one_of(option, {"-c", "--config"})) {
                const bool is_certain = is_runner && !contains(all, "--no-python") && !contains(all, "--no_python");
                follow_file(word, starts_process ? Truth::yes : Truth::unknown, is_certain);
            } else if (starts_process && is_one_of(option, {"-m", "--module"}) && is_module(word)) {
                run_.run_module(word, true);
            } else if (names_object(word) && !matches_any({"*-class", "-k", "*config*", "-c"}, option) &&
                       is_module(std::string(before(word, ":")))) {
                run_.import_entry(std::string(before(word, ":")), true);
            } else {
                continue;
            }
            return true;
        }
        if (starts_process && contains(all, "")) give_up();
        return false;
    }

private:
    void give_up() { run_.give_up(fmt::format("which application {} runs", tool_.name)); }

    /// With `--name=value` as two words. Directories that they name are searched too.
    Strings split_words() {
        Strings all;
        for (const std::string& argument : tool_.arguments) {
            const bool has_value = argument.starts_with("--") && has(argument, "=");
            all.emplace_back(has_value ? before(argument, "=") : argument);
            if (has_value) all.emplace_back(after(argument, "="));
            if (all.size() > 1 && matches_any({"--*dir", "--*path"}, all[all.size() - 2])) {
                directories_.insert(directories_.begin(), join_path(tool_.directory, all.back()));
            }
        }
        return all;
    }

    bool has_own_settings(const LauncherSyntax& launcher, const SortedWords& given, const std::string& here) const {
        return given.has_any(launcher.settings_options) || contains(given.values_of(launcher.directory_options), "") ||
               contains(given.values_of(launcher.path_options), "") ||
               std::ranges::any_of(launcher.settings_files,
                                   [&](const std::string& file) { return tree_.exists(join_path(here, file)); }) ||
               std::ranges::any_of(launcher.settings_variables,
                                   [&](const std::string& name) { return tool_.environment.is_set(name); });
    }

    /// Empty if it is named by a word that is not known.
    std::optional<std::string> named_application(const LauncherSyntax& launcher, const SortedWords& given) const {
        if (auto named = given.last_value_of(launcher.application_options)) return named;
        if (launcher.has_application_operand && !given.operands.empty()) {
            // A word that is not known may be an option, and the next one its value.
            const std::string* evident =
                launcher.runs == Runs::module ? find_first(given.operands, names_object) : nullptr;
            return evident ? *evident : given.operands.front();
        }
        for (const std::string& name : launcher.application_variables) {
            if (!tool_.environment.get(name).empty()) return tool_.environment.get(name);
        }
        return std::nullopt;
    }

    void follow_script(const LauncherSyntax& launcher, const SortedWords& given, const std::string& script) {
        if (given.has_any(launcher.module_flags) && consists_of(script, ".")) {
            is_module(script);
            run_.run_module(script, true);
        } else if (!script.ends_with(".py") || has(script, "://") || given.has_any({"--no-python", "--no_python"})) {
            if (!follow_conventions()) give_up();
        } else {
            follow_file(script, Truth::yes, true);
        }
    }

    void follow_file(const std::string& word, Truth is_main, bool is_certain) {
        const std::string path = join_path(tool_.directory, word);
        if (tree_.is_file(path)) run_.finder().add_directory(dir_name(tree_.real_path(path)), true);
        if (!run_.run_file(path, is_main, is_certain) && is_certain) run_.lack_script(path);
    }

    /// The name by which a launcher imports a path: from the first folder above it that is no package.
    std::string module_of_file(std::string path) {
        if (path.ends_with(".py") && !tree_.is_file(path)) {
            run_.lack_script(path);
            return {};
        }
        path = fold_path(path.ends_with(".py") ? path.substr(0, path.size() - 3) : path);
        if (base_name(path) == "__init__") path = dir_name(path);
        std::string module = base_name(path);
        for (path = dir_name(path); path != "/" && tree_.exists(path + "/__init__.py"); path = dir_name(path)) {
            module.insert(0, base_name(path) + ".");
        }
        run_.finder().add_directory(path, true);
        return module;
    }

    void lack_application(const std::string& module, bool has_settings) {
        if (has_settings) run_.note_computed_path(fmt::format("the configuration of {}", tool_.name));
        for (const std::string& directory : directories_) run_.finder().add_directory(directory, true);
        run_.import_entry(module, true);
        run_.expect_any_code();
    }

    /// Puts the directory that holds it on sys.path, as the launcher will.
    bool is_module(const std::string& name) {
        if (name.empty() || !consists_of(name, ".-")) return false;
        ModuleFinder& finder = run_.finder();
        const auto is_whole = [&](FoundModule found) {
            for (const std::string& part : words(after(name, "."), ".")) found = finder.find_in(found.locations, part);
            return !found.path.empty() || !finder.find_in(found.locations, "__main__").path.empty();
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
    const ToolRun& tool_;
    /// Where the application is looked for, in order.
    Strings directories_;
};

}  // namespace

void follow_launch(ImportRun& run, const FileTree& tree, const ToolRun& tool, const Launchers& launchers) {
    const LauncherSyntax* launcher = find_launcher(launchers, tool.name);
    if (launcher && (launcher->runs == Runs::module || launcher->runs == Runs::script)) {
        Launch(run, tree, tool).follow_described(*launcher);
    } else if (!launcher && !has_own_environments(tool.name)) {
        Launch(run, tree, tool).follow_conventions();
    }
}

}  // namespace imgcheck
