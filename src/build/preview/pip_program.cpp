// pip, venv and virtualenv, by their own names or through `python -m`.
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

/// As `pip wheel` and `pip download` do.
void save_wheels(BuildStep& step, const PackageFiles& wheels, const std::string& folder) {
    for (const PackageFile& wheel : wheels) {
        if (!wheel.facts) {
            step.note(fmt::format("what comes of building {} from source", wheel.name), Unknown::Effect::adds,
                      {folder});
        }
        if (!wheel.facts) continue;
        PackageFile saved = wheel;
        saved.location = join_path(folder, wheel.file_name);
        step.files.tree.put(saved.location, {.kind = EntryKind::file,
                                             .access = {0644},
                                             .size = wheel.size,
                                             .body = step.files.with_origin(nullptr, {.package = saved})});
    }
}

void run_pip(BuildStep& step, const StepCall& call, const std::string& python, const Strings& arguments) {
    const CommandWords line(arguments, installer_values);
    const std::string verb = line.operands.empty() ? "list" : line.operands.front();
    if (is_one_of(verb, {"list", "freeze", "show", "check", "cache", "debug", "inspect"})) return;
    if (verb == "config") return configure_pip(step, call, line.operands);
    if (!is_one_of(verb, {"install", "uninstall", "wheel", "download"}) || line.has("--group") ||
        (verb == "uninstall" && line.has("-r"))) {
        give_up("what this call of pip does");
    }
    PythonSite site(step, call, line.has("--python") ? call.path(line.last("--python")) : python);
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
    save_wheels(step, wanted.resolve(), folder);
    const auto is_directory = [&](const std::string& word) {
        return step.files.tree.is_directory(call.path(std::string(before(word, "["))));
    };
    if (std::ranges::any_of(words_after(line.operands, 1), is_directory)) {
        step.note("the wheel that pip builds of a directory", Unknown::Effect::adds, {folder});
    }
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

bool run_python_program(BuildStep& step, const StepCall& call) {
    std::string module = matches_any({"pip", "pip3*"}, call.name) ? "pip" : call.name;
    std::string python = interpreter_of(step, call);
    Strings arguments = call.arguments;
    if (call.name.starts_with("python")) {
        const auto option =
            std::ranges::find_if(arguments, [](const std::string& word) { return !matches("-[IuBsE]", word); });
        const auto at = static_cast<std::size_t>(option - arguments.begin());
        if (at + 1 >= arguments.size() || *option != "-m") return false;
        module = arguments[at + 1];
        python = call.program;
        arguments = words_after(arguments, at + 2);
    }
    if (module == "pip") run_pip(step, call, python, arguments);
    if (module == "venv" || module == "virtualenv") run_venv(step, call, python, arguments);
    if (module == "ensurepip") {
        PythonSite site(step, call, python);
        if (!site.installed().contains("pip")) site.seed();
    }
    return is_one_of(module, {"pip", "venv", "virtualenv", "ensurepip", "compileall"});
}

}  // namespace imgcheck
