// pip, venv and virtualenv, by their own names or through `python -m`.
#include "indexes/project_wheel.hpp"
#include "preview/install_line.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The interpreter on the `#!` line of a Python program, or else the one that its name suggests.
std::string interpreter_of(const BuildStep& step, const StepCall& call) {
    const FileTree& tree = step.files.tree;
    const Strings line = words(before(after(tree.text(call.program), "#!"), "\n"));
    if (!line.empty() && line.front().starts_with("./")) {
        return fold_path(join_path(dir_name(call.program), line.front()));
    }
    const std::string version = matches("pip3.*", call.name) ? call.name.substr(3) : "3";
    return tree.which(line.empty() ? "python" + version : line[base_name(line.front()) == "env" ? line.size() - 1 : 0],
                      call.environment.entries("PATH"));
}

void configure_pip(BuildStep& step, const StepCall& call, const Strings& operands) {
    if (operands.size() != 4 || operands[1] != "set") return;
    const std::string path = call.home() + "/.config/pip/pip.conf";
    const std::string old = step.files.read(path).value_or(std::string(step.files.tree.text(path)));
    step.files.write(
        path, fmt::format("{}[{}]\n{} = {}\n", old, before(operands[2], "."), after(operands[2], "."), operands[3]));
}

void run_pip(BuildStep& step, const StepCall& call, const std::string& python, const Strings& arguments) {
    const CommandWords line(with_whole_options(arguments), installer_values);
    const std::string verb = line.operands.empty() ? "list" : line.operands.front();
    if (verb == "freeze" && line.options.empty()) step.result.output = frozen_requirements(step, call, python);
    if (is_one_of(verb, {"list", "freeze", "show", "check", "cache", "debug", "inspect"})) return;
    if (verb == "config") return configure_pip(step, call, line.operands);
    step.result.places = {"/"};
    PythonSite site(step, call, line.has("--python") ? call.path(line.last("--python")) : python);
    if (!is_one_of(verb, {"install", "uninstall", "wheel", "download"}) || line.has("--group") ||
        (verb == "uninstall" && line.has("-r"))) {
        give_up("what this call of pip does");
    }
    if (!site.is_virtual() && !site.is_writable()) site.use_prefix(call.home() + "/.local", true);
    if (verb == "uninstall") {
        for (const std::string& name : words_after(line.operands, 1)) {
            site.uninstall(Requirement::parse(name).name);
        }
        return;
    }
    InstallLine wanted(step, call, site);
    wanted.add_options(line, call.directory);
    for (const std::string& text : words_after(line.operands, 1)) wanted.add_requirement(text, call.directory);
    if (verb == "install") return wanted.install();
    const std::string folder = call.path(line.last("-w --wheel-dir -d --dest", "."));
    wanted.add_options({{"--ignore-installed"}, ""}, call.directory);
    PackageFiles wheels = wanted.resolve();
    for (const std::string& word : verb == "wheel" ? words_after(line.operands, 1) : Strings()) {
        const std::string path = call.path(std::string(before(word, "[")));
        if (!step.files.tree.is_directory(path) || (!has(word, "/") && !word.starts_with('.'))) continue;
        wheels.push_back(
            {.facts = std::make_shared<LayerFacts>(wheel_of_project(step.project_at(path), step.files.keep()))});
    }
    save_wheels(step, wheels, folder);
}

void require_pip(const BuildStep& step, const StepCall& call) {
    require_program(step, call);
    const FileTree& tree = step.files.tree;
    const std::optional<Python> python = describe_python(tree, call.program, call.environment);
    // Where the standard library is not whole, the image is no witness.
    if (!call.name.starts_with("python") || !python || python->standard_library.empty() ||
        !tree.exists(python->standard_library.front() + "/runpy.py") || !python->find(tree, "pip").empty() ||
        std::ranges::any_of(python->install_path,
                            [&](const std::string& site) { return step.may_supply(site + "/pip"); })) {
        return;
    }
    fail("{} has no pip", call.program);
}

void run_venv(BuildStep& step, const StepCall& call, const std::string& python, const Strings& arguments) {
    const CommandWords line(arguments, "--prompt -p --python");
    const std::string base = line.has("-p --python")
                                 ? step.files.tree.which(line.last("-p --python"), call.environment.entries("PATH"))
                                 : python;
    for (const std::string& directory : line.operands) {
        const std::string made =
            make_venv(step, call, base, call.path(directory),
                      fmt::format("include-system-site-packages = {}\n", line.has("--system-site-packages")));
        if (!line.has("--without-pip")) PythonSite(step, call, made).seed();
    }
}

}  // namespace

bool install_tools(BuildStep& step, const StepCall& call, const Strings& arguments) {
    const Strings operands = CommandWords(arguments, installer_values).operands;
    if (operands.empty() || operands.front() != "install") return !operands.empty() && operands.front() == "ensurepath";
    const std::string named = call.environment.get("PIPX_BIN_DIR") + call.environment.get("UV_TOOL_BIN_DIR");
    const std::string bin = named.empty() ? call.home() + "/.local/bin" : call.path(named);
    for (const std::string& tool : words_after(operands, 1)) {
        const std::string name = Requirement::parse(tool).name;
        if (is_one_of(name, {"poetry", "uv"})) {
            add_stand_in_program(step, join_path(bin, name));
        } else {
            step.note("the commands of a tool that has an environment of its own", Unknown::Effect::adds, {bin});
        }
    }
    return true;
}

bool run_python_program(BuildStep& step, const StepCall& call) {
    std::string module = matches_any({"pip", "pip3*"}, call.name) ? "pip" : call.name;
    std::string python = interpreter_of(step, call);
    Strings arguments = call.arguments;
    if (call.name.starts_with("python")) {
        const auto option =
            std::ranges::find_if(arguments, [](const std::string& word) { return !matches("-[IuBsE]", word); });
        const auto at = static_cast<std::size_t>(option - arguments.begin());
        if (at + 1 >= arguments.size()) return false;
        python = call.program;
        const std::string folder = dir_name(call.path(*option));
        if (base_name(*option) == "setup.py" && is_one_of(arguments[at + 1], {"install", "develop"})) {
            module = "pip";
            arguments = {"install", "--break-system-packages", (arguments[at + 1] == "develop" ? "-e" : "") + folder};
        } else if (*option == "-m") {
            module = arguments[at + 1];
            arguments = words_after(arguments, at + 2);
        } else {
            return false;
        }
    }
    if (module == "pip") {
        require_pip(step, call);
        StepCall pip = call;
        pip.name = "pip";
        run_pip(step, pip, python, arguments);
    }
    if (module == "pipx") return install_tools(step, call, arguments);
    if (module == "venv" || module == "virtualenv") run_venv(step, call, python, arguments);
    if (module == "ensurepip") {
        PythonSite site(step, call, python);
        if (!site.installed().contains("pip")) site.seed();
    }
    return is_one_of(module, {"pip", "venv", "virtualenv", "ensurepip", "compileall"});
}

}  // namespace imgcheck
