// curl and wget, and the scripts by which well-known tools are installed.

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
    {"https://sh.rustup.rs*", "rust"},
    {"https://github.com/Kitware/CMake/releases/*.sh", "cmake"},
    {"https://cmake.org/files/*.sh", "cmake"},
    {"https://deb.nodesource.com/setup_*", "node"},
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
    const auto note_tool = [&](Strings places) {
        step.note(fmt::format("the files of {}'s installer", tool), Unknown::Effect::adds, std::move(places))
            .spared_libraries = {"*.so*"};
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
    } else if (tool == "rust") {
        const std::string home = folder("CARGO_HOME", "", call.home() + "/.cargo");
        step.files.write(home + "/env", fmt::format("export PATH=\"{}/bin:$PATH\"\n", home));
        note_tool({home + "/bin", folder("RUSTUP_HOME", "", call.home() + "/.rustup")});
    } else if (tool == "cmake") {
        note_tool({call.path(CommandWords(arguments, "").last("--prefix", "."))});
    } else if (tool == "node") {
        note_tool({"/etc/apt/sources.list.d", "/usr/bin"});
    } else if (tool == "pip") {
        PythonSite site(step, call, call.program);
        if (!site.installed().contains("pip")) site.seed();
    } else {
        install_conda_root(step, call, arguments);
    }
}

}  // namespace

bool add_download(BuildStep& step, const std::string& url, const std::string& path, Access access) {
    if (const std::string script = stand_in_script(url); !script.empty()) {
        step.files.write(path, script, access);
        return true;
    }
    // It is fetched only if a step installs it.
    const PackageFile package = PackageFile::at(url);
    if (!matches_any({"*.whl", "*.deb"}, package.file_name) || !is_known(url + path)) return false;
    step.files.put_unread(path, {.package = package}, 1, access);
    return true;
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
                  {call.place(has(named, "/") ? named : path)});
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
