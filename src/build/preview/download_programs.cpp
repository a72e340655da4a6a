// curl, wget and git, and the scripts by which well-known tools are installed.
#include "indexes/git_source.hpp"
#include "preview/python_site.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The command that the stand-in for an installer's script runs.
constexpr std::string_view installer_command = "__installer";

struct KnownInstaller {
    /// For its URL.
    const char* pattern;
    const char* tool;
};

const std::vector<KnownInstaller> known_installers{
    {"https://astral.sh/uv/*install.sh", "uv"},
    {"https://github.com/astral-sh/uv/releases/*uv-installer.sh", "uv"},
    {"https://install.python-poetry.org*", "poetry"},
    {"https://pixi.sh/install.sh", "pixi"},
    {"https://bootstrap.pypa.io/*get-pip.py", "pip"},
    {"https://github.com/conda-forge/miniforge/releases/*.sh", "miniforge"},
    {"https://repo.anaconda.com/miniconda/Miniconda3-*.sh", "miniconda"},
    {"https://repo.continuum.io/miniconda/Miniconda3-*.sh", "miniconda"},
    {"http*://micro.mamba.pm/install.sh", "micromamba"},
};

/// A script that stands for the installer at this URL, or nothing. A shell can run it, and Python's model knows it.
std::string stand_in_script(const std::string& url) {
    const KnownInstaller* known =
        find_first(known_installers, [&](const KnownInstaller& one) { return matches(one.pattern, url); });
    if (!known) return {};
    // Miniconda3-py310_23.1.0-1-Linux-x86_64.sh
    const std::string_view python = before(after(base_name(url), "-py3"), "_");
    return fmt::format("#!/bin/sh\n{} {} {} \"$@\"\n", installer_command, known->tool,
                       parse_number(python) ? fmt::format("3.{}", python) : "latest");
}

void install_conda_root(BuildStep& step, const StepCall& call, const Strings& arguments) {
    const bool is_forge = arguments[0] == "miniforge";
    const std::string root = call.path(CommandWords(words_after(arguments, 2), "-p")
                                           .last("-p", call.home() + (is_forge ? "/miniforge3" : "/miniconda3")));
    for (const char* name : {"/bin/conda", "/condabin/conda"}) add_stand_in_program(step, root + name);
    if (is_forge) add_stand_in_program(step, root + "/bin/mamba");
    for (const char* name : {"/etc/profile.d/conda.sh", "/bin/activate", "/conda-meta/history"}) {
        step.files.write(root + name, "");
    }
    step.files.write(root + "/.condarc", is_forge ? "channels: [conda-forge]" : "channels: [defaults]");
    const std::string python = arguments[1] == "latest" ? "3.12" : arguments[1];
    if (arguments[1] == "latest") {
        step.note("which Python conda's installer brings; it was taken to be " + python, Unknown::Effect::none);
    }
    StepCall first = call;
    first.name = "conda";
    first.program = root + "/bin/conda";
    first.arguments = {"install", "-p", root, "python=" + python, "pip"};
    run_conda(step, first);
}

void install_tool(BuildStep& step, const StepCall& call, const Strings& arguments) {
    const std::string& tool = arguments.front();
    const auto folder = [&](const char* variable, const std::string& below, const std::string& usual) {
        return call.environment.get(variable).empty() ? usual : call.path(call.environment.get(variable) + below);
    };
    const std::string usual = call.home() + "/.local/bin";
    if (tool == "uv") {
        const std::string bin =
            folder("UV_UNMANAGED_INSTALL", "", folder("UV_INSTALL_DIR", "", folder("XDG_BIN_HOME", "", usual)));
        for (const char* name : {"/uv", "/uvx"}) add_stand_in_program(step, bin + name);
        step.files.write(bin + "/env", fmt::format("export PATH=\"{}:$PATH\"\n", bin));
    } else if (tool == "poetry") {
        add_stand_in_program(step, folder("POETRY_HOME", "/bin", usual) + "/poetry");
    } else if (tool == "pixi") {
        add_stand_in_program(
            step, folder("PIXI_BIN_DIR", "", folder("PIXI_HOME", "/bin", call.home() + "/.pixi/bin")) + "/pixi");
    } else if (tool == "micromamba") {
        add_stand_in_program(step, folder("BIN_FOLDER", "", usual) + "/micromamba");
    } else if (tool == "pip") {
        PythonSite site(step, call, call.program);
        if (!site.installed().contains("pip")) site.seed();
    } else {
        install_conda_root(step, call, arguments);
    }
}

/// The URL that a folder was cloned from, or nothing.
std::string origin_of_clone(const BuildStep& step, const std::string& folder) {
    const FileOrigin* origin = step.files.origin_of(folder + "/.git/HEAD");
    return origin ? origin->package.location : "";
}

void check_out(BuildStep& step, const StepCall& call, const std::string& url, const std::string& revision,
               const std::string& folder) {
    try {
        add_repository(step, url, revision, folder, call.access(0755));
    } catch (const Unknowable& error) {
        step.files.make_directory(folder, call.access(0755));
        step.note(error.what(), Unknown::Effect::changes, {folder});
    }
}

}  // namespace

bool add_download(BuildStep& step, const std::string& url, const std::string& path, Access access) {
    if (const std::string script = stand_in_script(url); !script.empty()) {
        step.files.write(path, script, access);
        return true;
    }
    // It is fetched only if a step installs it.
    const PackageFile wheel = PackageFile::at(url);
    if (!wheel.is_wheel() || !is_known(url)) return false;
    step.files.tree.put(path, {.kind = EntryKind::file,
                               .access = access,
                               .size = 1,
                               .body = step.files.with_origin(nullptr, {.package = wheel})});
    return true;
}

void add_repository(BuildStep& step, const std::string& url, const std::string& revision, const std::string& folder,
                    Access access) {
    SourceFiles files = step.store.read_repository(url, revision);
    if (const FileOrigin* earlier = step.files.origin_of(folder + "/.git/HEAD")) {
        step.files.remove(earlier->installed_paths);
    }
    FileOrigin clone{.package = {.location = url}};
    step.files.make_directory(folder, access);
    for (LayerEntry& entry : files.facts.entries) {
        const auto text = files.texts.find(entry.path);
        if (text != files.texts.end()) entry.body = step.files.with_origin(entry.body, {.text = text->second});
        clone.installed_paths.push_back(entry.path = fold_path(folder + entry.path));
        entry.access = {entry.access.mode, access.user, access.group};
        step.files.make_directory(dir_name(entry.path), access);
        step.size += entry.size;
    }
    step.files.add(std::move(files.facts.entries));
    step.files.tree.put(folder + "/.git/HEAD",
                        {.kind = EntryKind::file, .access = {0644}, .body = step.files.with_origin(nullptr, clone)});
    for (const std::string_view line : lines(files.texts["/.gitmodules"])) {
        if (trim(before(line, "=")) != "path") continue;
        step.note("", Unknown::Effect::adds, {fold_path(join_path(folder, trim(after(line, "="))))});
    }
}

bool run_git(BuildStep& step, const StepCall& call) {
    const CommandWords line(call.arguments, "-C -c -b --branch --depth --filter -j --jobs -o --origin");
    if (call.name != "git" || line.operands.empty()) return false;
    const std::string& verb = line.operands.front();
    const std::string directory = call.path(line.last("-C", "."));
    if (verb == "clone" && line.operands.size() > 1) {
        const std::string& url = line.operands[1];
        const std::string name =
            line.operands.size() > 2 ? line.operands[2] : std::string(before(base_name(trim(url, "/")), ".git"));
        check_out(step, call, url, line.last("-b --branch"), fold_path(join_path(directory, name)));
        return true;
    }
    const std::string url = origin_of_clone(step, directory);
    if (url.empty()) return is_one_of(verb, {"rev-parse", "describe", "log", "status", "remote"});
    if ((verb == "checkout" || verb == "switch" || (verb == "reset" && line.has("--hard"))) &&
        line.operands.size() == 2) {
        check_out(step, call, url, replace_all(line.operands[1], "origin/", ""), directory);
        return true;
    }
    return is_one_of(verb, {"rev-parse", "describe", "log", "status", "remote", "fetch", "submodule", "lfs"});
}

bool run_download(BuildStep& step, const StepCall& call) {
    const bool is_curl = call.name == "curl";
    if (!is_curl && call.name != "wget") return false;
    const CommandWords line(call.arguments, is_curl ? "-o --output -H --header -u -X --retry --output-dir --proto"
                                                    : "-O --output-document -P --directory-prefix --header -t -T");
    const std::string named = line.last(is_curl ? "-o --output" : "-O --output-document");
    const bool prints = named == "-" || (is_curl && named.empty() && !line.has("-O --remote-name"));
    const std::string folder = call.path(line.last("-P --directory-prefix --output-dir", "."));
    for (const std::string& url : line.operands) {
        if (!has(url, "/") && is_known(url)) continue;
        if (prints && !stand_in_script(url).empty()) step.result.output = stand_in_script(url);
        const std::string path = fold_path(join_path(folder, named.empty() ? base_name(before(url, "?")) : named));
        if (prints || is_within(path, "/dev") || add_download(step, url, path, call.access(0644))) continue;
        step.note(fmt::format("what `{}` downloads", call.name), Unknown::Effect::changes,
                  {is_known(path) ? path : folder});
    }
    return true;
}

bool run_known_installer(BuildStep& step, const StepCall& call) {
    Strings arguments = call.arguments;
    if (call.name.starts_with("python")) {
        const bool reads_input = arguments.empty() || arguments.front() == "-";
        const bool may_be_script = !reads_input && !arguments.front().starts_with('-');
        const std::string script =
            (may_be_script ? step.files.read(call.path(arguments.front())) : call.input).value_or("");
        arguments = words(script.starts_with("#!/bin/sh\n") ? after(script, installer_command) : "");
    } else if (call.name != installer_command) {
        return false;
    }
    if (arguments.size() < 2) return false;
    install_tool(step, call, arguments);
    return true;
}

}  // namespace imgcheck
