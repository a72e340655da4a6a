#include "preview/install_line.hpp"

#include "indexes/git_source.hpp"
#include "packages/installer_text.hpp"
#include "packages/python_version.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {

const std::string_view installer_values =
    "-r --requirement --requirements -c --constraint --constraints -e --editable -i --index-url --extra-index-url "
    "--index --default-index -f --find-links --trusted-host --allow-insecure-host -t --target --prefix --root -p "
    "--python --no-binary --only-binary --upgrade-strategy --timeout --default-timeout --retries --resume-retries "
    "--cache-dir --progress-bar --root-user-action --use-feature --use-deprecated --proxy --cert --client-cert --log "
    "--log-file --exists-action -C --config-settings --config-setting --index-strategy --link-mode --keyring-provider "
    "--prerelease --torch-backend --extra --group --no-group --only-group --package --no-install-package --directory "
    "--project --hash -w --wheel-dir -d --dest --no-build-isolation-package --python-preference --color --prompt "
    "--override --overrides --platform --python-version --python-platform --exclude-newer --resolution --install-dir "
    "--src --report --global-option --build-option --install-option --implementation --abi -b --build-constraint "
    "--build-constraints -P --upgrade-package --reinstall-package --refresh-package --no-binary-package "
    "--no-build-package --fork-strategy --config-file --uploaded-prior-to --excludes --no-extra --with --env-file -o "
    "--output-file --format --no-emit-package";

namespace {

/// Options that would give other files than those that the preview chooses.
constexpr std::string_view unfollowed_options =
    "--root --override --overrides --platform --python-version --python-platform --resolution "
    "--dry-run --excludes --script --config-file";

bool is_on(const std::string& value) { return !is_one_of(lowercase(value), {"0", "false", "no", "off"}); }

/// As text that sorts among the index's times. uv takes in the day that it is given, and pip leaves it out.
std::string limit_of_upload(const std::string& option, const std::string& value) {
    if (!matches("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*", value)) give_up("which day {} stands for", option);
    if (value.size() > 10) return value.substr(0, 19);
    return value + (option == "--exclude-newer" ? "T24:00:00" : "T00:00:00");
}

/// pip replaces `${NAME}` where the variable is set.
std::string with_variables(std::string line, const Environment& environment) {
    for (const auto& [name, value] : has(line, "${") ? environment.variables() : Environment::Variables()) {
        line = replace_all(line, "${" + name + "}", value);
    }
    return line;
}

/// A secret that was not given leaves unknown credentials, and the index may do without them.
std::string usable_url(const std::string& url) {
    const std::string_view rest = after(url, "://");
    const std::string_view user = rest.substr(0, before(rest, "/").rfind('@') + 1);
    std::string bare = is_known(user) && !has(user, "${") ? url : replace_all(url, user, "");
    if (!is_known(bare) || bare == withheld_url) give_up("which index is used: its URL is not known");
    return bare;
}

}  // namespace

Strings with_whole_options(Strings arguments) {
    static const Strings options = words(
        "--requirement --constraint --editable --index-url --extra-index-url --find-links --trusted-host --target "
        "--prefix --pre --prefer-binary --no-binary --only-binary --upgrade --upgrade-strategy --timeout --retries "
        "--default-timeout --cache-dir --no-cache-dir --no-deps --no-index --user --use-pep517 --use-feature "
        "--use-deprecated --force-reinstall --ignore-installed --break-system-packages --config-settings "
        "--progress-bar "
        "--root --root-user-action --require-hashes --report --src --no-build-isolation --no-compile --no-clean");
    for (std::string& word : arguments) {
        const std::string given(before(word, "="));
        const auto is_meant = [&](const std::string& option) { return option.starts_with(given); };
        if (given.size() > 2 && !contains(options, given) && std::ranges::count_if(options, is_meant) == 1) {
            word.replace(0, given.size(), *find_first(options, is_meant));
        }
    }
    return arguments;
}

InstallLine::InstallLine(BuildStep& step, const StepCall& call, PythonSite& site, const std::string& project)
    : step_(step),
      call_(call),
      site_(site),
      is_uv_(call.name == "uv"),
      default_index_(step.indexes.front()),
      extra_indexes_(words_after(step.indexes, 1)) {
    request_.platform = site.platform();
    record_.source =
        call.name == "poetry" ? InstallCall::Source::poetry_project : InstallCall::Source::conda_environment;
    request_.stops_at_first_index = request_.ignores_python_cap = is_uv_;
    const std::string netrc =
        call.environment.is_set("NETRC") ? call.environment.get("NETRC") : call.home() + "/.netrc";
    step.store.fetcher.add_netrc(step.files.read(netrc).value_or(""));
    if (call.name == "poetry") return;
    is_uv_ ? read_uv_settings(project.empty() ? call.directory : project) : read_pip_settings();
    const std::string prefix = is_uv_ ? "UV_" : "PIP_";
    for (const std::string& option :
         words("index-url extra-index-url default-index index find-links no-index trusted-host "
               "pre constraint user target prefix index-strategy torch-backend override no-deps break-system-packages "
               "exclude-newer uploaded-prior-to")) {
        for (const std::string& value :
             words(call.environment.get(prefix + uppercase(replace_all(option, "-", "_"))))) {
            add_option("--" + option, value, call.directory);
        }
    }
}

void InstallLine::read_pip_settings() {
    const FileTree& tree = step_.files.tree;
    for (const std::string& path : {std::string("/etc/xdg/pip/pip.conf"), std::string("/etc/pip.conf"),
                                    call_.home() + "/.pip/pip.conf", call_.home() + "/.config/pip/pip.conf",
                                    site_.python().prefix + "/pip.conf", call_.environment.get("PIP_CONFIG_FILE")}) {
        std::string key;
        bool applies = false;
        const std::string text = step_.files.read(path).value_or(std::string(tree.text(path)));
        for (std::string_view line : lines(text)) {
            if (line.starts_with('[')) applies = is_one_of(trim(line), {"[global]", "[install]"});
            if (trim(line).find_first_of("#;[") == 0 || line.empty() || !applies) continue;
            if (line.find_first_of(" \t") != 0) {
                const std::size_t sign = std::min(line.find_first_of("=:"), line.size() - 1);
                key = replace_all(trim(line.substr(0, sign)), "_", "-");
                line.remove_prefix(sign + 1);
            }
            for (const std::string& value : words(line)) add_option("--" + key, value, call_.directory);
        }
    }
}

void InstallLine::read_uv_settings(const std::string& project) {
    const std::optional<std::string> own = step_.files.read(project + "/uv.toml");
    const Json settings =
        own ? parse_toml(*own, "uv.toml")
            : PythonProject(step_.files.read(project + "/pyproject.toml").value_or(""), "pyproject.toml").uv();
    for (const Json& index : settings["index"].items()) {
        const std::string named = index["name"].text() + "=" + index["url"].text();
        const std::size_t count = extra_indexes_.size();
        add_index(named, index["default"].flag());
        if (index["explicit"].flag()) extra_indexes_.resize(count);
    }
    for (const char* key : {"index-url", "extra-index-url", "find-links", "index-strategy", "exclude-newer"}) {
        for (const std::string& value :
             settings[key].is_string() ? Strings{settings[key].text()} : settings[key].texts()) {
            add_option(std::string("--") + key, value, project);
        }
    }
    if (settings["no-index"].flag()) uses_index_ = false;
}

void InstallLine::add_index(const std::string& text, bool is_default) {
    const bool is_named = has(before(text, "://"), "=");
    const std::string url = usable_url(is_named ? std::string(after(text, "=")) : text);
    if (!url.starts_with("http")) give_up("what an index in a directory holds");
    if (is_named) add_login(url, "UV_INDEX_" + uppercase(replace_all(before(text, "="), "-", "_")));
    step_.store.fetcher.add_credentials(url);
    if (is_default) default_index_ = url;
    if (!is_default) add_unique(extra_indexes_, url);
}

void InstallLine::add_login(const std::string& url, const std::string& prefix) {
    const Environment own = Environment::of_this_process();
    for (const Environment* environment : {&own, &call_.environment}) {
        const std::string login = percent_encode(environment->get(prefix + "_USERNAME")) + ":" +
                                  percent_encode(environment->get(prefix + "_PASSWORD"));
        if (login != ":" && !has(login, "%01")) {
            step_.store.fetcher.add_credentials(replace_all(url, "://", "://" + login + "@"));
        }
    }
}

void InstallLine::add_links(const std::string& place, const std::string& directory) {
    if (place.starts_with("http")) return request_.link_pages.push_back(usable_url(place));
    const std::string folder =
        fold_path(join_path(directory, place.starts_with("file://") ? after(place, "://") : place));
    const auto writes_there = [&](const Unknown& unknown) {
        return std::ranges::any_of(unknown.paths, [&](const std::string& path) {
            return path != "/" && (is_within(path, folder) || is_within(folder, path));
        });
    };
    if (std::ranges::any_of(step_.unknowns, writes_there) ||
        (!step_.files.tree.exists(folder) && step_.may_have_more())) {
        give_up("what {} holds", folder);
    }
    for (const std::string& path : step_.files.tree.glob(folder + "/*")) {
        if (!PackageFile::at(path).name.empty()) request_.local_files.push_back(step_.package_at(path));
    }
}

void InstallLine::add_option(const std::string& name, const std::string& value, const std::string& directory) {
    const auto is = [&](std::string_view names) { return contains(words(names), name); };
    const std::string path = fold_path(join_path(directory, value));
    if (is(unfollowed_options) || (is("--torch-backend") && value == "auto")) {
        give_up("what the installer does with {}", name);
    }
    if (is("-r --requirement --requirements -c --constraint --constraints")) {
        add_file(has(value, "://") ? usable_url(value) : path, is("-c --constraint --constraints"));
    }
    if (is("-e --editable")) add_requirement(value, call_.directory, true);
    if (is("-i --index-url --default-index --extra-index-url --index")) {
        add_index(value, !is("--extra-index-url --index"));
    }
    if (is("--torch-backend")) add_index("https://download.pytorch.org/whl/" + value, false);
    if (is("-f --find-links")) add_links(value, step_.files.tree.exists(path) ? directory : call_.directory);
    if (is("--trusted-host --allow-insecure-host")) step_.store.fetcher.trust(value);
    if (is("--break-system-packages")) may_break_system_ = is_on(value);
    if (is("--no-index")) uses_index_ = !is_on(value);
    if (is("--no-deps --no-dependencies")) request_.follows_dependencies = !is_on(value);
    if (is("-U --upgrade")) request_.upgrades = true;
    if (is("-I --ignore-installed --force-reinstall --reinstall")) ignores_installed_ = true;
    if (is("--pre --prerelease")) request_.allows_prereleases = is("--pre") ? is_on(value) : value == "allow";
    if (is("--exclude-newer --uploaded-prior-to")) request_.uploaded_before = limit_of_upload(name, value);
    if (is("--index-strategy")) request_.stops_at_first_index = value == "first-index";
    if (is("--extra --all-extras")) extras_.push_back(is("--extra") ? project_name(value) : "*");
    for (const std::string& project : is("--no-binary") ? words(value, ",") : Strings()) {
        request_.no_binary.push_back(project == ":all:" ? "*" : project_name(project));
    }
    if (is("--user") && is_on(value)) {
        const std::string& base = call_.environment.get("PYTHONUSERBASE");
        site_.use_prefix(base.empty() ? call_.home() + "/.local" : base, true);
    }
    if (is("--prefix")) site_.use_prefix(path);
    if (is("-t --target")) site_.use_target(path);
}

void InstallLine::add_options(const CommandWords& line, const std::string& directory) {
    if (!line.operands.empty() && record_.arguments.empty()) {
        using enum InstallCall::Source;
        const bool is_pips = !is_uv_ || line.operands.front() == "pip";
        record_.source = is_pips ? command : uv_project;
        if (is_uv_ && is_pips && line.operands.at(1) == "sync") record_.source = compiled_file;
        record_.arguments = call_.arguments;
    }
    // A requirements file overrides the command line, wherever it is named.
    for (const bool takes_files : {false, true}) {
        for (const auto& [name, value] : line.options) {
            if (is_one_of(name, {"-r", "--requirement", "--requirements"}) == takes_files) {
                add_option(name, value, directory);
            }
        }
    }
}

void InstallLine::add_requirement(const std::string& text, const std::string& directory, bool is_editable,
                                  const Strings& hashes) {
    if (!is_known(text)) give_up("a requirement that the step computes");
    Requirement wanted = Requirement::parse(text);
    if (is_editable && wanted.location.empty()) wanted.location = before(text, "[");
    wanted.hashes = hashes;
    add(std::move(wanted), directory, is_editable);
}

void InstallLine::add(Requirement wanted, const std::string& directory, bool is_editable) {
    if (!request_.platform.holds(wanted.marker)) return;
    if (wanted.location.starts_with("file:")) wanted.location = replace_all(after(wanted.location, ":"), "///", "/");
    bool is_read = false;
    if (!wanted.location.empty() && !has(wanted.location, "://")) {
        const std::string path = fold_path(join_path(directory, wanted.location));
        if (step_.files.tree.is_directory(path)) return add_project(wanted, path, is_editable);
        if (!step_.files.tree.exists(path) && step_.may_supply(path)) return locked_.push_back({.file_name = path});
        const PackageFile& file = request_.local_files.emplace_back(step_.package_at(path));
        wanted.location = file.location;
        is_read = file.is_in_image;
    }
    if (!wanted.location.empty() && !is_read && !PackageFile::at(wanted.location).is_wheel()) read_source(wanted);
    if (wanted.name.empty()) wanted.name = PackageFile::at(wanted.location).name;
    if (wanted.name.empty()) wanted.name = project_name(before(after(wanted.location, "#egg="), "&"));
    if (wanted.name.empty()) return locked_.push_back({.file_name = repository_name(wanted.location)});
    if (!wanted.index.empty() && call_.name != "pip") step_.store.fetcher.allow_plain(wanted.index);
    request_.requirements.push_back(std::move(wanted));
}

void InstallLine::add_project(const Requirement& wanted, const std::string& path, bool is_editable) {
    if (std::ranges::count(projects_, path, &LockedProject::directory) > 0) return;
    const Strings files{path + "/pyproject.toml", path + "/setup.py"};
    const std::string* file = find_first(files, [&](const std::string& one) { return step_.files.tree.exists(one); });
    if (!file && !step_.may_supply(files.front())) fail("{} has neither a pyproject.toml nor a setup.py", path);
    if (!file || !step_.files.read(*file)) return locked_.push_back({.name = wanted.name, .file_name = path});
    const PythonProject project(step_.project_at(path));
    projects_.push_back({project.name(), path, is_editable});
    if (!request_.follows_dependencies) return;
    if (project.is_static() && !project.is_static(wanted.extras)) {
        locked_.push_back({.file_name = "the extras of " + path});
    }
    add_dependencies(project, path, project.dependencies(wanted.extras), wanted.extras);
}

/// Only its files tell its name. One that cannot be had stays unknown.
void InstallLine::read_source(Requirement& wanted) {
    const bool is_git = wanted.location.starts_with("git+");
    if (!is_git && matches_any({"hg+*", "svn+*", "bzr+*"}, wanted.location)) return;
    PackageFile file = is_git ? PackageFile{.location = usable_url(wanted.location)} : PackageFile::at(wanted.location);
    try {
        step_.store.load(file);
    } catch (const Unknowable&) {
        return;
    }
    const auto [name, version] = identity_of(*file.facts);
    file.name = wanted.name = wanted.name.empty() ? name : wanted.name;
    file.version = version == "0" ? "" : version;
    file.location = wanted.location;
    request_.local_files.insert(request_.local_files.begin(), std::move(file));
}

void InstallLine::add_dependencies(const PythonProject& project, const std::string& directory,
                                   Requirements dependencies, const Strings& extras) {
    for (Requirement& wanted : dependencies) {
        const Json& stated = project.uv()["sources"][wanted.name];
        bool is_editable = false;
        const Json::Array sources = stated.is_object() ? Json::Array{stated} : stated.items();
        for (const Json& source : is_uv_ ? sources : Json::Array()) {
            if (!request_.platform.holds(source["marker"].text()) ||
                (source.has_member("extra") && !matches_any(extras, source["extra"].text()))) {
                continue;
            }
            if (source.has_member("workspace")) give_up("a workspace that has no uv.lock");
            wanted.location = source["url"].text() + source["path"].text();
            if (source.has_member("git")) wanted.location = git_location_of(source);
            is_editable = source["editable"].flag();
            for (const Json& index : project.uv()["index"].items()) {
                if (source.has_member("index") && index["name"].text() == source["index"].text()) {
                    wanted.index = index["url"].text();
                }
            }
        }
        add(std::move(wanted), directory, is_editable);
    }
}

void InstallLine::add_file(const std::string& path, bool is_constraints) {
    if (contains(read_files_, path + (is_constraints ? " c" : ""))) return;
    read_files_.push_back(path + (is_constraints ? " c" : ""));
    if (has(path, "://")) {
        const Fetcher::Download download = step_.store.fetcher.open(path);
        if (!download.body) fail("{} does not have the requirements file", download.url.authority());
        return add_lines(download.body->read_all(large_text, "the requirements file"), call_.directory, is_constraints);
    }
    if (is_constraints && step_.files.tree.is_file(path) && !step_.files.read(path)) {
        step_.note("the constraints in " + path, Unknown::Effect::changes, step_.result.places);
        return;
    }
    const std::string text = step_.read(path);
    if (!is_constraints) note_file(path, text);
    if (matches("pylock*.toml", base_name(path))) {
        return add_locked(read_pylock(parse_toml(text, path), request_.platform, {extras_}), dir_name(path));
    }
    if (base_name(path) == "pyproject.toml") {
        const PythonProject project(step_.project_at(dir_name(path)));
        if (!project.is_static()) give_up("the dependencies of {}, which its build works out", path);
        return add_dependencies(project, dir_name(path), project.dependencies(extras_), extras_);
    }
    add_lines(text, dir_name(path), is_constraints);
}

void InstallLine::add_lines(std::string_view text, const std::string& directory, bool is_constraints) {
    for (const std::string& written : requirement_lines(text)) {
        const std::string line = with_variables(written, call_.environment);
        const std::size_t end = line.starts_with('-') ? 0 : std::min({line.find(" -"), line.find("\t-"), line.size()});
        const CommandWords options(with_whole_options(words(replace_all(line.substr(end), "\"", ""))),
                                   installer_values);
        if (end == 0) add_options(options, directory);
        if (end > 0 && is_constraints) request_.constraints.push_back(Requirement::parse(line.substr(0, end)));
        if (end > 0 && !is_constraints) {
            add_requirement(line.substr(0, end), call_.directory, false, options.all("--hash"));
        }
    }
}

void InstallLine::add_locked(Locked locked, const std::string& directory) {
    has_lock_ = has_lock_ || !locked.files.empty();
    for (PackageFile& file : locked.files) {
        if (!file.location.empty() && !file.is_remote()) {
            file.location = step_.package_at(fold_path(join_path(directory, file.location))).location;
        }
        locked_.push_back(std::move(file));
    }
    for (LockedProject& project : locked.projects) {
        project.directory = fold_path(join_path(directory, project.directory));
        projects_.push_back(std::move(project));
    }
}

PackageFiles InstallLine::resolve() {
    if (uses_index_) request_.indexes = extra_indexes_;
    if (uses_index_) request_.indexes.push_back(default_index_);
    // Only pip refuses plain HTTP to a host that it was not told to trust.
    for (const std::string& index : call_.name == "pip" ? Strings() : request_.indexes) {
        step_.store.fetcher.allow_plain(index);
    }
    if (!ignores_installed_) request_.installed = site_.installed();
    PackageFiles files = resolve_wheels(request_, step_.store);
    PackageFiles wheels;
    for (const PackageFile& file : locked_) {
        const auto old = request_.installed.find(file.name);
        if (old != request_.installed.end() && !file.version.empty() && old->second.version == file.version) continue;
        (file.location.empty() || file.location.starts_with("git+") ? files : wheels).push_back(file);
    }
    for (PackageFile& file : files) {
        try {
            if (!file.facts && !file.location.empty()) step_.store.load(file);
        } catch (const Unknowable&) {
            continue;  // it is listed as a build from source
        }
    }
    step_.store.load(wheels);
    append(files, wheels);
    record(files);
    return files;
}

void InstallLine::note_file(const std::string& path, std::string_view text) {
    const bool is_compiled =
        matches("pylock*.toml", base_name(path)) ||
        std::ranges::any_of(lines(text.substr(0, 500)), [](std::string_view line) {
            return line.starts_with('#') && matches_any({"*pip-compile*", "*uv pip compile*", "*uv export*"}, line);
        });
    if (is_compiled) record_.source = InstallCall::Source::compiled_file;
    const FileOrigin* origin = step_.files.origin_of(path);
    if (origin && !origin->host_path.empty() && !path.ends_with(".toml")) record_.files.push_back(origin->host_path);
}

void InstallLine::record(const PackageFiles& files) {
    const auto has_hashes = [](const Requirement& one) { return !one.hashes.empty(); };
    if (record_.source == InstallCall::Source::command && std::ranges::any_of(request_.requirements, has_hashes)) {
        record_.source = InstallCall::Source::compiled_file;
    }
    record_.line = step_.line;
    record_.is_uv = is_uv_;
    record_.python = site_.python().executable;
    record_.request = request_;
    record_.request.installed.clear();
    for (const PackageFile& file : files) {
        const auto is_it = [&](const PackageFile& local) { return local.name == file.name; };
        if (!file.name.empty() && !find_first(request_.local_files, is_it)) record_.fetched.push_back(file.name);
    }
    step_.installs.push_back(record_);
}

void InstallLine::install(bool is_exact) {
    if (!may_break_system_ && call_.name != "poetry") site_.refuse_if_managed();
    ignores_installed_ = ignores_installed_ || is_exact;
    const PackageFiles files = resolve();
    for (const auto& [name, wheel] : is_exact ? site_.installed() : std::map<std::string, InstalledWheel>()) {
        if (name != "pip") site_.uninstall(name);
    }
    // A lock lists the dependencies of its source packages too.
    const bool takes_dependencies = request_.follows_dependencies && !has_lock_;
    site_.install(files, takes_dependencies);
    for (const LockedProject& project : projects_) {
        site_.install_project(project.directory, project.is_editable, takes_dependencies);
    }
}

}  // namespace imgcheck
