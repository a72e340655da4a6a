#include "preview/python_site.hpp"

#include "indexes/project_wheel.hpp"
#include "loader/system.hpp"
#include "packages/package_text.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

Python python_at(const BuildStep& step, const StepCall& call, const std::string& executable) {
    const std::optional<Python> python = describe_python(step.files.tree, executable, call.environment);
    if (!python || python->version.major() != 3) give_up("what `{}` installs: its Python is not known", call.name);
    return *python;
}

/// Of a system package whose name matches.
Version system_version(const FileTree& tree, const Strings& names) {
    const Distributions packages(tree, {});
    const Distribution* package =
        find_first(packages.all(), [&](const Distribution& one) { return contains(names, one.name); });
    return package ? Version::parse(package->version) : Version();
}

std::string project_of_record(const std::string& record) { return project_name(before(base_name(record), "-")); }

std::string script_source(const std::string& interpreter, const std::string& module, const std::string& function) {
    return fmt::format("#!{}\nimport sys\nfrom {} import {}\nif __name__ == \"__main__\":\n    sys.exit({}())\n",
                       interpreter, module, before(function, "."), function);
}

}  // namespace

PythonSite::PythonSite(BuildStep& step, const StepCall& call, const std::string& executable)
    : step_(step), call_(call), python_(python_at(step, call, executable)) {
    const FileTree& tree = step.files.tree;
    const bool is_systems = python_.prefix == "/usr" && !tree.exists("/etc/alpine-release");
    use_prefix(is_systems && !is_debians() ? "/usr/local" : python_.prefix);
}

bool PythonSite::is_debians() const {
    const FileTree& tree = step_.files.tree;
    return python_.prefix == "/usr" &&
           (tree.exists("/usr/lib/python3/dist-packages") || tree.exists("/etc/debian_version"));
}

void PythonSite::use_prefix(const std::string& prefix, bool is_users) {
    stands_alone_ = !prefix_.empty() && !is_users;
    // Debian's Python puts `local` beneath any prefix but the user's.
    const bool is_local = is_debians() && !is_users;
    prefix_ = is_local ? join_path(prefix, "local") : prefix;
    site_ = fmt::format("{}/lib/python{}{}/{}-packages", prefix_, python_.version.text(),
                        step_.files.tree.real_path(python_.executable).ends_with('t') ? "t" : "",
                        is_local ? "dist" : "site");
    bin_ = prefix_ + "/bin";
    step_.result.places = {site_, bin_};
}

void PythonSite::refuse_if_managed() const {
    const auto is_marked = [&](const std::string& folder) {
        return step_.files.tree.exists(folder + "/EXTERNALLY-MANAGED");
    };
    if (is_virtual() || stands_alone_ || std::ranges::none_of(python_.standard_library, is_marked) ||
        step_.may_supply(python_.standard_library.front() + "/EXTERNALLY-MANAGED")) {
        return;
    }
    fail("{} is externally managed: use a virtual environment, or --break-system-packages", python_.executable);
}

void PythonSite::use_target(const std::string& directory) {
    stands_alone_ = true;
    prefix_ = site_ = directory;
    bin_ = directory + "/bin";
    step_.result.places = {directory};
}

bool PythonSite::is_virtual() const { return step_.files.tree.exists(python_.prefix + "/pyvenv.cfg"); }

bool PythonSite::is_writable() const {
    std::string directory = site_;
    while (!step_.files.tree.exists(directory)) directory = dir_name(directory);
    return is_permitted(*step_.files.tree.find(directory).node, call_.user, Permission::write);
}

WheelPlatform PythonSite::platform() const {
    const FileTree& tree = step_.files.tree;
    WheelPlatform platform{python_.version, tree.real_path(python_.executable).ends_with('t'), step_.machine(),
                           glibc_of(step_)};
    const Version stated = python_.base_prefix == "/usr"
                               ? system_version(tree, {"python" + python_.version.text() + "-minimal"})
                               : Version::parse(call_.environment.get("PYTHON_VERSION"));
    if (stated.first(2) == python_.version) platform.python = stated.first(3);
    return platform;
}

Strings PythonSite::records() const {
    Strings directories{site_};
    // With --prefix, pip still counts what its own Python has.
    if (!stands_alone_ || (call_.name == "pip" && prefix_ != site_)) append(directories, python_.search_path);
    Strings found;
    for (const std::string& directory : directories) append(found, step_.files.tree.glob(directory + "/*.*-info"));
    return found;
}

std::map<std::string, InstalledWheel> PythonSite::installed() const {
    const Distributions packages(step_.files.tree, records());
    std::map<std::string, InstalledWheel> wheels;
    for (const Distribution& one : packages.all()) {
        if (one.manager == Manager::pip) {
            wheels.try_emplace(one.name, InstalledWheel{one.version, one.requirements});
        }
    }
    return wheels;
}

void PythonSite::uninstall(const std::string& name) {
    for (const std::string& record : step_.files.tree.glob(site_ + "/*.*-info")) {
        if (project_of_record(record) != name) continue;
        Strings paths;
        Strings caches;
        if (const FileOrigin* origin = step_.files.origin_of(record + "/METADATA");
            origin && !origin->installed_paths.empty()) {
            paths = origin->installed_paths;
        } else {
            const Distributions recorded(step_.files.tree, {record});
            for (const std::string_view file : recorded.all().front().files) {
                paths.push_back(fold_path(join_path(site_, file)));
                if (file.ends_with(".py")) add_unique(caches, dir_name(paths.back()) + "/__pycache__");
            }
        }
        std::erase(caches, site_ + "/__pycache__");
        append(paths, caches);
        std::erase_if(paths, [&](const std::string& path) { return is_within(site_, path); });
        paths.push_back(record);
        step_.files.remove(paths);
        // An empty directory would be a namespace package.
        for (std::string directory : paths) {
            while ((directory = dir_name(directory)) != site_ && is_within(directory, site_)) {
                const Node* node = step_.files.tree.entry(directory);
                if (!node || !node->children.empty()) break;
                step_.files.remove({directory});
            }
        }
    }
}

LayerEntry PythonSite::text_entry(const std::string& path, const std::string& text, std::uint32_t mode) const {
    return {path,
            EntryKind::file,
            call_.access(mode),
            text.size(),
            {},
            step_.files.keep().body_of(path, text, text.size())};
}

std::vector<LayerEntry> PythonSite::metadata_entries(const std::string& name, const std::string& version) const {
    const std::string record = fmt::format("{}/{}-{}.dist-info", site_, replace_all(name, "-", "_"), version);
    return {text_entry(record + "/METADATA", fmt::format("Name: {}\nVersion: {}\n", name, version)),
            text_entry(record + "/RECORD", "")};
}

void PythonSite::add_distribution(const std::string& record, std::vector<LayerEntry> entries,
                                  std::string_view scripts) {
    append(entries, script_entries(step_, call_, bin_, python_.executable, scripts));
    FileOrigin origin;
    std::string listed;
    for (const LayerEntry& entry : entries) {
        if (entry.kind != EntryKind::directory) origin.installed_paths.push_back(entry.path);
        // Relative, as in a real RECORD, so that the environment can be copied elsewhere.
        const bool is_inside = is_within(entry.path, site_);
        listed += fmt::format("{}{},,{}\n", is_inside ? "" : "../../../",
                              entry.path.substr((is_inside ? site_ : prefix_).size() + 1), entry.size);
    }
    for (LayerEntry& entry : entries) {
        if (entry.path == record + "/METADATA") entry.body = step_.files.with_origin(entry.body, origin);
        if (entry.path == record + "/RECORD") entry = text_entry(entry.path, listed);
    }
    step_.files.make_directory(site_, call_.access(0755));
    step_.files.add(std::move(entries));
}

void PythonSite::unpack(const PackageFile& wheel) {
    const std::map<std::string_view, std::string> places{{"purelib", site_},
                                                         {"platlib", site_},
                                                         {"scripts", bin_},
                                                         {"data", prefix_},
                                                         {"headers", prefix_ + "/include/" + wheel.name}};
    std::vector<LayerEntry> entries = wheel.facts->entries;
    std::string record;
    std::string scripts;
    for (LayerEntry& entry : entries) {
        const std::string top(before(std::string_view(entry.path).substr(1), "/"));
        const std::string rest = entry.path.substr(std::min(top.size() + 2, entry.path.size()));
        const bool is_moved = top.ends_with(".data") && places.contains(before(rest, "/")) && has(rest, "/");
        entry.path = is_moved ? join_path(places.at(before(rest, "/")), after(rest, "/")) : site_ + entry.path;
        entry.access = call_.access(entry.access.mode);
        if (top.ends_with(".dist-info") && rest == "METADATA") record = dir_name(entry.path);
        if (top.ends_with(".dist-info") && rest == "entry_points.txt" && entry.body) scripts = entry.body->text;
        if (is_moved && rest.starts_with("scripts/") && entry.body && entry.body->text.starts_with("#!python")) {
            entry.body = std::make_shared<FileBody>(
                FileBody{.text = "#!" + python_.executable + "\n", .outline = entry.body->outline});
            entry.access.mode = 0755;
        }
    }
    add_distribution(record, std::move(entries), scripts);
    step_.size += wheel.size;
}

void PythonSite::install(const PackageFiles& files, bool takes_dependencies) {
    Strings sources;
    for (const PackageFile& file : files) {
        if (!file.name.empty()) uninstall(file.name);
        if (file.facts) unpack(file);
        if (file.facts) note_build(file, takes_dependencies);
        if (!file.facts) {
            sources.emplace_back(trim(file.name.empty() ? file.file_name : file.name + " " + file.version));
        }
    }
    if (sources.empty()) return;
    step_.note(fmt::format("the files and dependencies of {}", listing(sources, 20)), Unknown::Effect::adds,
               {site_, bin_});
}

void PythonSite::note_build(const PackageFile& wheel, bool may_need_more, const std::string& source_folder) {
    const auto has_mark = [&](const char* mark) {
        return std::ranges::any_of(wheel.facts->entries,
                                   [&](const LayerEntry& one) { return base_name(one.path) == mark; });
    };
    const auto [name, version] = identity_of(*wheel.facts);
    const std::string title = source_folder.empty() ? name + (version == "0" ? "" : " " + version) : source_folder;
    if (may_need_more && has_mark(wheel_marks::needs_more)) {
        step_.note(fmt::format("what {} depends on, which its build works out", title), Unknown::Effect::adds,
                   {site_, bin_});
    }
    if (!has_mark(wheel_marks::compiled)) return;
    // Its compiled modules may stand beside its packages, under names like theirs.
    Strings own{fmt::format("{}/*{}*", site_, before(name, "-")), bin_ + "/" + std::string(before(name, "-")) + "*"};
    for (const LayerEntry& entry : wheel.facts->entries) {
        if (entry.path.ends_with("/__init__.py")) add_unique(own, site_ + dir_name(entry.path));
    }
    if (!source_folder.empty()) own.push_back(source_folder);
    step_.note(fmt::format("what comes of building {} from source", title), Unknown::Effect::adds, own)
        .spared_libraries = libraries_spared_by({name});
}

void PythonSite::install_project(const std::string& directory, bool is_editable, bool takes_dependencies) {
    const PackageFile wheel{.facts = std::make_shared<LayerFacts>(
                                wheel_of_project(step_.project_at(directory), step_.files.keep(), is_editable))};
    uninstall(identity_of(*wheel.facts).first);
    unpack(wheel);
    // Here the dependencies that a URL names have been followed too.
    note_build(wheel, takes_dependencies && !PythonProject(step_.project_at(directory)).is_static(), directory);
}

void PythonSite::seed(bool with_setuptools) {
    const FileTree& tree = step_.files.tree;
    for (const std::string name : {"pip", "setuptools"}) {
        if (name == "setuptools" && (!with_setuptools || python_.version >= Version{3, 12})) continue;
        Strings wheels = tree.glob(fmt::format("/usr/share/python*-wheels/{}-*.whl", name));
        append(wheels,
               tree.glob(fmt::format("{}/lib/python3*/ensurepip/_bundled/{}-*.whl", python_.base_prefix, name)));
        std::vector<LayerEntry> entries =
            metadata_entries(name, wheels.empty() ? "0" : PackageFile::at(wheels.back()).version);
        const std::string record = dir_name(entries.front().path);
        std::string scripts;
        for (const std::string& module : name == "pip" ? Strings{name} : Strings{name, "pkg_resources"}) {
            entries.push_back(text_entry(fmt::format("{}/{}/__init__.py", site_, module), stand_in_package));
        }
        if (name == "pip") entries.push_back(text_entry(site_ + "/pip/__main__.py", ""));
        for (const std::string& suffix : name == "pip" ? Strings{"", "3", python_.version.text()} : Strings()) {
            scripts += fmt::format("pip{} pip main\n", suffix);
        }
        add_distribution(record, std::move(entries), scripts);
    }
}

std::optional<std::string> frozen_requirements(BuildStep& step, const StepCall& call, const std::string& python) {
    if (!describe_python(step.files.tree, python, call.environment)) return std::nullopt;
    const PythonSite site(step, call, python);
    const auto may_hold_more = [&](const std::string& folder) { return step.may_supply(folder); };
    // One that came from a folder or a URL is printed with that.
    const auto has_link = [&](const std::string& folder) {
        return !step.files.tree.glob(folder + "/*-info/direct_url.json").empty();
    };
    const Strings& folders = site.python().install_path;
    if (std::ranges::any_of(folders, may_hold_more) || std::ranges::any_of(folders, has_link)) return std::nullopt;
    std::string text;
    for (const auto& [name, wheel] : site.installed()) {
        if (is_one_of(name, {"pip", "setuptools", "wheel"})) continue;
        text += fmt::format("{}=={}\n", name, wheel.version);
    }
    return text;
}

Version glibc_of(const BuildStep& step) {
    const FileTree& tree = step.files.tree;
    Version newest = system_version(tree, {"libc6", "glibc"}).first(2);
    for (const std::string& directory : default_directories(tree, machine_of_architecture(step.architecture))) {
        const ElfFacts* libc = tree.find(directory + "/libc.so.6").elf();
        for (const SymbolVersion& version : libc ? libc->versions : std::vector<SymbolVersion>()) {
            newest = std::max(newest, Version::parse(after(version.name, "GLIBC_")).first(2));
        }
    }
    return newest;
}

std::vector<LayerEntry> script_entries(const BuildStep& step, const StepCall& call, const std::string& bin,
                                       const std::string& interpreter, std::string_view scripts) {
    std::vector<LayerEntry> entries;
    for (const std::string_view line : lines(scripts)) {
        const Strings fields = words(line);
        if (fields.size() != 3 || has(fields[0], "/")) continue;
        const std::string path = join_path(bin, fields[0]);
        const std::string text = script_source(interpreter, fields[1], fields[2]);
        entries.push_back({path,
                           EntryKind::file,
                           call.access(0755),
                           text.size(),
                           {},
                           step.files.keep().body_of(path, text, text.size())});
    }
    return entries;
}

std::string project_folder(const FileTree& tree, const std::string& start) {
    std::string above = start;
    while (above != "/" && !tree.exists(above + "/pyproject.toml")) above = dir_name(above);
    return tree.exists(above + "/pyproject.toml") ? above : start;
}

std::optional<StepCall> call_of_tool(const BuildStep& step, const StepCall& call, const std::string& tool) {
    const bool is_module = call.name.starts_with("python") && call.arguments.size() > 2 && call.arguments[0] == "-m" &&
                           call.arguments[1] == tool;
    if (call.name != tool && !is_module) return std::nullopt;
    require_program(step, call);
    StepCall own = call;
    own.name = tool;
    own.arguments = words_after(call.arguments, is_module ? 2 : 0);
    return own;
}

std::string make_venv(BuildStep& step, const StepCall& call, const std::string& executable,
                      const std::string& directory, const std::string& more_settings) {
    const Python python = python_at(step, call, executable);
    const bool is_in_venv = step.files.tree.exists(python.prefix + "/pyvenv.cfg");
    const std::string base = is_in_venv ? step.files.tree.real_path(executable) : executable;
    const std::string version = python.version.text();
    step.files.make_directory(directory + "/bin", call.access(0755));
    step.files.make_directory(fmt::format("{}/lib/python{}/site-packages", directory, version), call.access(0755));
    step.files.write(directory + "/pyvenv.cfg",
                     fmt::format("home = {}\nversion = {}\n{}", dir_name(base), version, more_settings));
    for (const std::string& suffix : Strings{"", "3", version}) {
        step.files.link(directory + "/bin/python" + suffix, base);
    }
    if (!step.files.tree.entry(directory + "/lib64")) step.files.link(directory + "/lib64", "lib");
    step.files.write(directory + "/bin/activate",
                     fmt::format("export VIRTUAL_ENV={0}\nexport PATH={0}/bin:\"$PATH\"\n", directory));
    return directory + "/bin/python";
}

}  // namespace imgcheck
