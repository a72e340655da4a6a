// uv's `venv`, `sync`, `run`, `pip` and `python install`.
#include <elf.h>

#include "loader/system.hpp"
#include "packages/python_version.hpp"
#include "preview/install_line.hpp"
#include "support/path.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

class UvCall {
public:
    UvCall(BuildStep& step, StepCall call)
        : step_(step),
          tree_(step.files.tree),
          call_(std::move(call)),
          inner_(split_off_command(call_.arguments, installer_values)),
          line_(call_.arguments, installer_values) {
        call_.directory = call_.path(line_.last("--directory", "."));
        project_ = project_folder(tree_, call_.path(line_.last("--project", ".")));
    }

    bool run() {
        const std::string verb = join(line_.operands, " ") + " ";
        if (matches_any({"cache *", "version *", "tree *", "pip list *", "pip check *", "pip show *"}, verb)) {
            return true;
        }
        if (verb == "pip freeze ") {
            step_.result.output = frozen_requirements(step_, call_, python_for_pip());
            return true;
        }
        if (verb.starts_with("tool ")) return install_tools(step_, call_, words_after(line_.operands, 1));
        step_.result.places = {"/"};
        if (verb.starts_with("venv ")) {
            const std::string made =
                make_environment(line_.operands.size() > 1 ? call_.path(line_.operands[1]) : project_environment());
            if (line_.has("--seed")) PythonSite(step_, call_, made).seed();
        } else if (verb.starts_with("python install ") && line_.operands.size() > 2) {
            for (const std::string& version : words_after(line_.operands, 2)) download_python(Version::parse(version));
        } else if (verb == "sync ") {
            sync(!line_.has("--inexact"));
        } else if (verb == "run ") {
            run_command();
        } else if (verb == "lock ") {
            return true;  // the next `sync` finds what the lock lacks
        } else if (verb.starts_with("python pin ") && line_.operands.size() == 3) {
            step_.files.write(project_ + "/.python-version", line_.operands[2]);
        } else if (matches_any({"pip install *", "pip sync *", "pip uninstall *"}, verb)) {
            run_pip();
        } else {
            return false;
        }
        return true;
    }

private:
    bool is_set(const std::string& option, const std::string& variable) const {
        return line_.has(option) || is_one_of(lowercase(call_.environment.get(variable)), {"1", "true", "yes", "on"});
    }

    PythonProject project() const {
        const std::string file = project_ + "/pyproject.toml";
        return {step_.files.read(file).value_or(""), file};
    }

    void run_command() {
        const bool has_project = tree_.exists(project_ + "/pyproject.toml") && !line_.has("--no-project");
        if (has_project && !is_set("--no-sync", "UV_NO_SYNC")) sync(false);
        step_.result.prefix = has_project ? project_environment() : call_.environment.get("VIRTUAL_ENV");
        if (inner_.empty()) return;
        if (inner_.front().ends_with(".py")) inner_.insert(inner_.begin(), "python");
        step_.result.commands = {inner_};
    }

    std::string project_environment() const {
        const std::string& named = call_.environment.get("UV_PROJECT_ENVIRONMENT");
        return fold_path(join_path(project_, named.empty() ? ".venv" : named));
    }

    std::string managed_directory() const {
        const std::string& named = call_.environment.get("UV_PYTHON_INSTALL_DIR");
        return call_.path(
            line_.last("--install-dir", named.empty() ? call_.home() + "/.local/share/uv/python" : named));
    }

    /// The interpreter is not fetched. A stand-in has its path, its version and the symbols of Python.
    std::string download_python(const Version& wanted) {
        if (wanted.size() < 2) give_up("which Python uv downloads: name its version");
        const std::string version = wanted.first(2).text();
        const std::string home =
            fmt::format("{}/cpython-{}-linux-{}-gnu", managed_directory(), wanted.text(), step_.machine());
        const ElfFacts* shell = tree_.find("/bin/sh").elf();
        ElfFacts elf{.machine = machine_of_architecture(step_.architecture),
                     .type = ET_EXEC,
                     .has_dynamic_section = true,
                     .interpreter = shell ? shell->interpreter : "",
                     .export_patterns = {"Py*", "_Py*"}};
        for (const char* name :
             {"libpthread.so.0", "libdl.so.2", "libutil.so.1", "libm.so.6", "librt.so.1", "libc.so.6"}) {
            if (!tree_.glob(std::string("/lib*/*/") + name).empty() ||
                !tree_.glob(std::string("/lib*/") + name).empty()) {
                elf.needed.emplace_back(name);
            }
        }
        step_.files.make_directory(home + "/bin", call_.access(0755));
        std::string path = home + "/bin/python" + version;
        step_.files.tree.put(path, {.kind = EntryKind::file,
                                    .access = call_.access(0755),
                                    .size = sizeof(Elf64_Ehdr),
                                    .body = std::make_shared<FileBody>(FileBody{.elf = elf})});
        for (const char* name : {"/bin/python", "/bin/python3"}) step_.files.link(home + name, "python" + version);
        step_.files.write(fmt::format("{}/include/python{}/Python.h", home, version), "");
        step_.note(fmt::format("the files of the Python {} that uv downloads", version), Unknown::Effect::none);
        return path;
    }

    std::string python_request() const {
        const std::string named = line_.last("-p --python", call_.environment.get("UV_PYTHON"));
        return named.empty()
                   ? std::string(trim(before(step_.files.read(project_ + "/.python-version").value_or(""), "\n")))
                   : named;
    }

    std::string find_python() {
        const std::string request = python_request();
        if (has(request, "/")) {
            return tree_.is_directory(call_.path(request)) ? call_.path(request + "/bin/python") : call_.path(request);
        }
        const Version wanted =
            Version::parse(request.substr(std::min(request.find_first_of("0123456789"), request.size())));
        const std::string range = request.empty() ? project().requires_python() : "";
        Strings found = tree_.glob(managed_directory() + "/cpython-*/bin/python3.*[0-9]");
        for (const std::string& directory :
             is_set("--managed-python", "UV_MANAGED_PYTHON") ? Strings() : call_.environment.entries("PATH")) {
            for (const char* name : {"/python3", "/python", "/python3.*[0-9]"}) {
                append(found, tree_.glob(directory + name));
            }
        }
        for (const std::string& path : found) {
            const std::optional<Python> python = describe_python(tree_, path, call_.environment);
            if (python && python->version.first(wanted.size()) == wanted.first(2) &&
                specifier_accepts(range, python->version.text() + ".99")) {
                return path;
            }
        }
        return download_python(range.starts_with("==") ? Version::parse(range.substr(2)) : wanted);
    }

    std::string make_environment(const std::string& directory) {
        return make_venv(
            step_, call_, find_python(), directory,
            fmt::format("uv = 0\ninclude-system-site-packages = {}\n", line_.has("--system-site-packages")));
    }

    std::string python_for_pip() {
        if (line_.has("-p --python") && has(python_request(), "/")) return find_python();
        Strings path = call_.environment.entries("PATH");
        if (is_set("--system", "UV_SYSTEM_PYTHON")) {
            std::erase_if(path,
                          [&](const std::string& folder) { return tree_.exists(dir_name(folder) + "/pyvenv.cfg"); });
            return python_request().empty() ? tree_.which("python3", path) : find_python();
        }
        for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
            if (call_.environment.is_set(variable)) return call_.path(call_.environment.get(variable) + "/bin/python");
        }
        for (std::string above = call_.directory;; above = dir_name(above)) {
            if (tree_.exists(above + "/.venv/pyvenv.cfg")) return fold_path(above + "/.venv/bin/python");
            if (above == "/") break;
        }
        if (has(python_request(), "/")) return find_python();
        const std::string python = tree_.which("python3", path);
        const bool has_environment = tree_.exists(dir_name(dir_name(python)) + "/pyvenv.cfg") ||
                                     line_.has("-t --target --prefix") ||
                                     call_.program.starts_with(dir_name(dir_name(python)) + "/bin/python");
        if (has_environment || step_.may_supply(call_.path(".venv"))) return python;
        fail("uv finds no virtual environment: make one with `uv venv`, or give --system");
    }

    void run_pip() {
        if (line_.has("--group")) give_up("what `uv pip` does with --group");
        PythonSite site(step_, call_, python_for_pip());
        const std::string& verb = line_.operands[1];
        InstallLine wanted(step_, call_, site, project_);
        if (verb == "sync") wanted.add_options({{"--no-deps"}, ""}, call_.directory);
        wanted.add_options(line_, call_.directory);
        for (const std::string& word : words_after(line_.operands, 2)) {
            if (verb == "uninstall") site.uninstall(project_name(word));
            if (verb == "sync") wanted.add_file(call_.path(word));
            if (verb == "install") wanted.add_requirement(word, call_.directory);
        }
        if (verb != "uninstall") wanted.install(verb == "sync" || line_.has("--exact"));
    }

    LockSelection selection() const {
        const auto names = [&](std::string_view options) {
            Strings all = line_.all(options);
            for (std::string& name : all) name = project_name(name);
            return all;
        };
        LockSelection chosen{.extras = line_.has("--all-extras") ? Strings{"*"} : names("--extra"),
                             .groups = names("--group --only-group"),
                             .excluded_groups = names("--no-group"),
                             .has_dependencies = !line_.has("--only-group --only-dev"),
                             .members = line_.has("--all-packages") ? Strings{"*"} : line_.all("--package")};
        if (line_.has("--no-extra")) {
            if (!chosen.members.empty()) give_up("what `uv` does with --no-extra in a workspace");
            if (line_.has("--all-extras")) chosen.extras = project().extras();
            for (const std::string& extra : names("--no-extra")) std::erase(chosen.extras, extra);
        }
        if (chosen.has_dependencies && !is_set("--no-default-groups", "UV_NO_DEFAULT_GROUPS")) {
            for (const std::string& group : project().default_groups()) chosen.groups.push_back(project_name(group));
        }
        if (line_.has("--all-groups")) chosen.groups = {"*"};
        if (line_.has("--only-dev")) chosen.groups.emplace_back("dev");
        if (is_set("--no-dev", "UV_NO_DEV")) chosen.excluded_groups.emplace_back("dev");
        return chosen;
    }

    /// What pyproject.toml asks for and the lock lacks, as uv would add when it locks again.
    Requirements unlocked(const PythonProject& own, const Json& lock, const LockSelection& chosen,
                          const WheelPlatform& platform) const {
        if (is_set("--frozen", "UV_FROZEN") || own.uv().has_member("override-dependencies")) return {};
        Requirements stated = chosen.has_dependencies ? own.dependencies(chosen.extras) : Requirements();
        append(stated, own.group_dependencies(chosen.groups, chosen.excluded_groups));
        const Json* root =
            find_first(lock["package"].items(), [&](const Json& one) { return one["name"].text() == own.name(); });
        const Requirements plain = own.dependencies({});
        std::erase_if(stated, [&](const Requirement& one) {
            const auto names_it = [&](const Json& edge) { return edge["name"].text() == one.name; };
            const bool lacks_edge = root && platform.holds(one.marker) &&
                                    std::ranges::count(plain, one.name, &Requirement::name) > 0 &&
                                    std::ranges::none_of((*root)["dependencies"].items(), names_it);
            return !lacks_edge && unlocked_dependency(lock, {one}, platform).empty();
        });
        if (!stated.empty() && is_set("--locked", "UV_LOCKED")) {
            fail("uv.lock is older than pyproject.toml, and has no {}", stated.front().text());
        }
        return stated;
    }

    void sync(bool is_exact) {
        step_.read(project_ + "/pyproject.toml");
        const PythonProject own(step_.project_at(project_));
        const bool is_active = line_.has("--active") && call_.environment.is_set("VIRTUAL_ENV");
        const std::string directory = is_active ? call_.environment.get("VIRTUAL_ENV") : project_environment();
        PythonSite site(
            step_, call_,
            tree_.exists(directory + "/bin/python") ? directory + "/bin/python" : make_environment(directory));
        InstallLine wanted(step_, call_, site, project_);
        wanted.add_options(line_, call_.directory);
        const LockSelection chosen = selection();
        for (const std::string& extra : chosen.members.empty() ? chosen.extras : Strings()) {
            if (extra != "*" && own.is_static({extra}) && !contains(own.extras(), extra)) {
                fail("the project has no extra `{}`", extra);
            }
        }
        const std::string file = project_ + "/uv.lock";
        Locked locked;
        if (tree_.exists(file) || is_set("--locked", "UV_LOCKED") || is_set("--frozen", "UV_FROZEN")) {
            const Json lock = parse_toml(step_.read(file), file);
            locked = read_uv_lock(lock, site.platform(), chosen);
            const Requirements lacking = unlocked(own, lock, chosen, site.platform());
            std::erase_if(locked.files, [&](const PackageFile& one) {
                return std::ranges::count(lacking, one.name, &Requirement::name) > 0;
            });
            wanted.add_dependencies(own, project_, lacking, chosen.extras);
        } else {
            if (!own.is_static() || own.uv().has_member("override-dependencies")) {
                give_up("what uv resolves for {}", project_);
            }
            if (chosen.has_dependencies) {
                wanted.add_dependencies(own, project_, own.dependencies(chosen.extras), chosen.extras);
            }
            wanted.add_dependencies(own, project_, own.group_dependencies(chosen.groups, chosen.excluded_groups),
                                    chosen.extras);
            if (own.is_package()) locked.projects.push_back({own.name(), ".", true});
        }
        const Strings left_out = line_.all("--no-install-package");
        std::erase_if(locked.files, [&](const PackageFile& one) { return contains(left_out, one.name); });
        std::erase_if(locked.projects, [&](const LockedProject& one) {
            return line_.has("--no-install-workspace --no-install-local") || contains(left_out, one.name) ||
                   (one.directory == "." && line_.has("--no-install-project"));
        });
        for (LockedProject& one : locked.projects) {
            one.is_editable = one.is_editable && !is_set("--no-editable", "UV_NO_EDITABLE");
        }
        wanted.add_locked(std::move(locked), project_);
        wanted.install(is_exact);
    }

    BuildStep& step_;
    const FileTree& tree_;
    StepCall call_;
    /// What follows `run`.
    Strings inner_;
    CommandWords line_;
    std::string project_;
};

}  // namespace

bool run_uv(BuildStep& step, const StepCall& call) {
    std::optional<StepCall> own = call_of_tool(step, call, "uv");
    return own && UvCall(step, std::move(*own)).run();
}

}  // namespace imgcheck
