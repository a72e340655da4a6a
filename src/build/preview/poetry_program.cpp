// Poetry's `install`, `sync`, `export`, `config` and `run`.
#include "packages/python_version.hpp"
#include "preview/install_line.hpp"
#include "support/base64.hpp"
#include "support/path.hpp"
#include "support/settings_table.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view poetry_values =
    "-C --directory -P --project --with --without --only -E --extras -f --format -o --output";

/// As Poetry names the environment of the project in a folder.
std::string environment_name(const std::string& project, const std::string& folder, const Version& python) {
    const std::string hex(after(sha256_digest(folder), ":"));
    std::string bytes;
    for (std::size_t at = 0; at < 12; at += 2) bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    return fmt::format("{}-{}-py{}", project.empty() ? "non-package-mode" : project.substr(0, 42),
                       replace_all(replace_all(base64_encode(bytes), "+", "-"), "/", "_"), python.text());
}

class PoetryCall {
public:
    PoetryCall(BuildStep& step, StepCall call)
        : step_(step),
          tree_(step.files.tree),
          call_(std::move(call)),
          inner_(split_off_command(call_.arguments, poetry_values)),
          line_(call_.arguments, poetry_values),
          folder_(project_folder(tree_, call_.path(line_.last("-C --directory -P --project", ".")))) {}

    bool run() {
        const std::string verb = line_.operands.empty() ? "list" : line_.operands.front();
        if (verb == "config") {
            configure();
        } else if (verb == "install" || verb == "sync") {
            install(verb == "sync" || line_.has("--sync"));
        } else if (verb == "export") {
            export_requirements();
        } else if (verb == "run") {
            step_.result.prefix = dir_name(dir_name(interpreter()));
            if (!inner_.empty()) step_.result.commands = {inner_};
        } else if (verb == "lock") {
            // The lock that it writes is not known, but its outcome is that of resolving at the next install.
            if (line_.has("--regenerate") || !unlocked().empty()) step_.files.remove({folder_ + "/poetry.lock"});
        } else if (!is_one_of(verb, {"self", "cache", "check", "show", "list", "about", "debug", "version"})) {
            step_.result.places = {"/"};
            give_up("what `poetry {}` does", verb);
        }
        return true;
    }

private:
    std::string settings_file(bool is_local) const {
        return is_local ? folder_ + "/poetry.toml" : call_.home() + "/.config/pypoetry/config.toml";
    }

    Json settings_in(const std::string& file) const { return parse_toml(step_.files.read(file).value_or(""), file); }

    /// One of the table `virtualenvs`, as text.
    std::string setting(const std::string& key, const std::string& usual) const {
        const std::string variable = "POETRY_VIRTUALENVS_" + uppercase(replace_all(key, "-", "_"));
        if (call_.environment.is_set(variable)) return call_.environment.get(variable);
        for (const bool is_local : {true, false}) {
            const Json value = settings_in(settings_file(is_local))["virtualenvs"][key];
            if (!value.is_null()) return value.is_flag() ? value.compact() : value.text();
        }
        return usual;
    }

    bool is_on(const std::string& key, bool usual) const {
        return is_one_of(lowercase(setting(key, usual ? "true" : "false")), {"true", "1"});
    }

    /// Only the settings that decide where packages go are kept.
    void configure() {
        if (line_.operands.size() != 3 || !line_.operands[1].starts_with("virtualenvs.")) return;
        const std::string file = settings_file(line_.has("--local"));
        Json table = settings_in(file)["virtualenvs"];
        table.at(after(line_.operands[1], ".")) = line_.operands[2];
        std::string text = "[virtualenvs]\n";
        for (const auto& [key, value] : table.members()) {
            if (!value.is_object()) text += fmt::format("{} = {}\n", Json(key).compact(), value.compact());
        }
        step_.files.write(file, text);
    }

    PythonProject project() const {
        step_.read(folder_ + "/pyproject.toml");
        return PythonProject(step_.project_at(folder_));
    }

    std::string interpreter() {
        const Environment& environment = call_.environment;
        for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
            const bool is_base = variable[0] == 'C' && environment.get("CONDA_DEFAULT_ENV") == "base";
            if (!environment.get(variable).empty() && !is_base) {
                return call_.path(environment.get(variable) + "/bin/python");
            }
        }
        std::string python = tree_.which("python", environment.entries("PATH"));
        if (python.empty()) python = tree_.which("python3", environment.entries("PATH"));
        std::string place = folder_ + "/.venv";
        if (tree_.exists(place + "/bin/python") && is_on("in-project", true)) return place + "/bin/python";
        if (!is_on("create", true)) return python;
        if (!is_on("in-project", false)) {
            const std::string& cache = environment.get("POETRY_CACHE_DIR");
            place = join_path(call_.path(setting("path", (cache.empty() ? call_.home() + "/.cache/pypoetry" : cache) +
                                                             "/virtualenvs")),
                              environment_name(project().name(), tree_.real_path(folder_),
                                               PythonSite(step_, call_, python).python().version));
        }
        if (tree_.exists(place + "/bin/python")) return place + "/bin/python";
        std::string made = make_venv(step_, call_, python, place, "include-system-site-packages = false\n");
        PythonSite(step_, call_, made).seed(false);
        return made;
    }

    Strings listed(std::string_view options) const {
        Strings names = words(join(line_.all(options), ","), ", ");
        for (std::string& name : names) name = project_name(name);
        return names;
    }

    /// With the URL of each one's source.
    Requirements chosen(const PythonProject& own, bool takes_all_groups) const {
        Strings groups = listed("--only --with");
        Strings excluded = listed("--without");
        if (line_.has("--no-dev")) excluded.emplace_back("dev");
        if (!line_.has("--only --only-root")) groups.emplace_back(takes_all_groups ? "*" : "main");
        if (line_.has("--dev")) groups.emplace_back("dev");
        for (const auto& [group, table] : own.poetry()["group"].members()) {
            const std::string name = project_name(group);
            if (table["optional"].flag() && !contains(groups, name) && !line_.has("--all-groups")) {
                excluded.push_back(name);
            }
        }
        const Strings extras = line_.has("--all-extras") ? Strings{"*"} : listed("-E --extras");
        for (const std::string& extra : extras) {
            if (extra != "*" && !contains(own.extras(), extra)) fail("the project has no extra `{}`", extra);
        }
        Requirements wanted =
            matches_any(groups, "main") && !contains(excluded, "main") ? own.dependencies(extras) : Requirements();
        append(wanted, own.group_dependencies(groups, excluded));
        for (Requirement& one : wanted) {
            for (const Requirement& stated : poetry_requirements(own.poetry()["dependencies"], true)) {
                if (stated.name == one.name && (stated.specifier.empty() || stated.specifier == one.specifier)) {
                    one.index = stated.index;
                }
            }
        }
        return wanted;
    }

    std::optional<Json> lock() const {
        const std::string file = folder_ + "/poetry.lock";
        return tree_.exists(file) ? std::optional(parse_toml(step_.read(file), file)) : std::nullopt;
    }

    std::string unlocked() {
        const std::optional<Json> locked = lock();
        const PythonSite site(step_, call_, tree_.which("python3", call_.environment.entries("PATH")));
        return locked ? unlocked_dependency(*locked, project().dependencies({}), site.platform()) : "";
    }

    static Requirements pins_for(const Json& locked, const Requirements& wanted, const WheelPlatform& platform) {
        if (const std::string lacking = unlocked_dependency(locked, wanted, platform); !lacking.empty()) {
            fail("poetry.lock is older than pyproject.toml, and has no {}", lacking);
        }
        return read_poetry_lock(locked, wanted, platform);
    }

    void install(bool is_exact) {
        const PythonProject own = project();
        PythonSite site(step_, call_, interpreter());
        InstallLine line(step_, call_, site);
        Requirements wanted = chosen(own, true);
        std::map<std::string, std::string> sources;
        for (const Json& source : own.poetry()["source"].items()) {
            const std::string url = sources[source["name"].text()] = source["url"].text();
            if (url.empty()) continue;
            line.add_login(url, "POETRY_HTTP_BASIC_" + uppercase(replace_all(source["name"].text(), "-", "_")));
            if (source["priority"].text() != "explicit") {
                line.add_options({{"--extra-index-url", url}, installer_values}, folder_);
            }
        }
        if (const std::optional<Json> locked = lock()) {
            wanted = pins_for(*locked, wanted, site.platform());
            line.add_options({{"--no-deps"}, ""}, folder_);
        } else {
            for (Requirement& one : wanted) one.index = sources[one.index];
        }
        line.add_dependencies(own, folder_, std::move(wanted), {});
        const Json& is_package = own.poetry()["package-mode"];
        if (!line_.has("--no-root") && (is_package.is_null() || is_package.flag())) {
            line.add_locked({{}, {{own.name(), ".", true}}}, folder_);
        }
        line.install(is_exact && site.is_virtual());
    }

    void export_requirements() {
        const PythonSite site(step_, call_, tree_.which("python3", call_.environment.entries("PATH")));
        const Requirements wanted = chosen(project(), false);
        const std::optional<Json> locked = lock();
        std::string text;
        for (const Requirement& one : locked ? pins_for(*locked, wanted, site.platform()) : wanted) {
            if (has(one.index, "://")) text += "--extra-index-url " + one.index + "\n";
            text += fmt::format("{}{}{}\n", one.text(), one.location.empty() ? "" : " @ " + one.location,
                                one.marker.empty() ? "" : " ; " + one.marker);
        }
        step_.result.output = line_.has("-o --output") ? "" : text;
        if (line_.has("-o --output")) step_.files.write(call_.path(line_.last("-o --output")), text);
    }

    BuildStep& step_;
    const FileTree& tree_;
    StepCall call_;
    /// What follows `run`.
    Strings inner_;
    CommandWords line_;
    std::string folder_;
};

}  // namespace

bool run_poetry(BuildStep& step, const StepCall& call) {
    std::optional<StepCall> own = call_of_tool(step, call, "poetry");
    return own && PoetryCall(step, std::move(*own)).run();
}

}  // namespace imgcheck
