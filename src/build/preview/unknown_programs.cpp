// What a program that has no model can touch. Most can supply neither a library nor a Python package.
#include "preview/programs.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Where a program that unpacks or edits writes, or nothing for any other.
Strings edited_paths(const StepCall& call) {
    const CommandWords line(call.arguments, "-C --directory -d -f --file -e --strip-components -p -i");
    const std::string folder = call.place(line.last("-C --directory -d", "."));
    Strings paths;
    if (call.name == "tar") {
        // Without a dash, its first word is its options.
        const bool is_bundled = !call.arguments.empty() && !call.arguments.front().starts_with('-');
        std::size_t skipped = 0;
        if (is_bundled) skipped = has(call.arguments.front(), "f") ? 2 : 1;
        for (const std::string& member :
             line.has("--strip-components") ? Strings() : words_after(line.operands, skipped)) {
            paths.push_back(call.place(join_path(folder, member)));
        }
    }
    if (is_one_of(call.name, {"git", "tar", "unzip", "gunzip", "patch"})) {
        return paths.empty() ? Strings{folder} : paths;
    }
    if (is_one_of(call.name, {"cp", "mv", "ln", "install", "rsync", "tee"})) {
        const CommandWords copy(call.arguments, "-t --target-directory");
        const std::string last = call.name == "ln" && copy.operands.size() < 2
                                     ? "."
                                     : join(words_after(copy.operands, copy.operands.size() - 1), "");
        return {call.place(copy.last("-t --target-directory", last))};
    }
    if (!is_one_of(call.name, {"sed", "dos2unix", "patchelf"})) return {};
    const CommandWords edit(call.arguments, "-e --set-rpath --add-rpath --add-needed --remove-needed --set-soname");
    for (const std::string& file : words_after(edit.operands, edit.has("-e") || call.name != "sed" ? 0 : 1)) {
        paths.push_back(call.place(file));
    }
    return paths;
}

/// The paths in a command's words or a script's strings, and the cache in which models land.
Strings mentioned_paths(const StepCall& call, std::string_view text) {
    Strings paths{call.home() + "/.cache"};
    for (const std::string& word : words(text, " \t\r\n\"'=,()")) {
        const bool is_path = matches_any({"/[!/]*", "./?*", "*.py", "*.so", "*.so.*"}, word) && !has(word, "://");
        const bool is_own_script = word.ends_with(".py") && contains(call.arguments, word);
        if (is_path && is_known(word) && !is_own_script) add_unique(paths, call.path(word));
    }
    std::erase(paths, "/");
    return paths;
}

/// The code that a call of Python runs, with the modules beside it that it names. Nothing if that is not known.
std::optional<std::string> python_text(const BuildStep& step, const StepCall& call) {
    std::string text = join(call.arguments, " ") + " " + call.input.value_or("");
    if (!call.input && (call.arguments.empty() || call.arguments.front() == "-")) return std::nullopt;
    const std::string* script =
        find_first(call.arguments, [](const std::string& word) { return word.ends_with(".py"); });
    const std::optional<std::string> own = script ? step.files.read(call.path(*script)) : "";
    if (!own) return std::nullopt;
    text += "\n" + *own;
    const std::string folder = script ? dir_name(call.path(*script)) : call.directory;
    for (const std::string& line : words(std::string(text), "\n;")) {
        for (const std::string& name : has(line, "import ") ? words(line, " ,") : Strings()) {
            text += step.files.read(fmt::format("{}/{}.py", folder, replace_all(name, ".", "/"))).value_or("");
        }
    }
    return text;
}

bool may_install(const std::string& text) {
    static const Strings signs = words(
        "install install_* *_install setup build develop sync subprocess system popen spawn* exec* "
        "pip ensurepip shutil extractall symlink site_packages sysconfig cpp_extension");
    Strings names;
    for (const std::string_view line : lines(text)) append(names, words(before(line, "# "), " \t.,:;()[]'\"/=-"));
    return std::ranges::any_of(
        names, [](const std::string& name) { return name != "executable" && matches_any(signs, name); });
}

/// A tool of Python's, or a script, that shows no sign of installing anything.
std::optional<Strings> paths_of_python(const BuildStep& step, const StepCall& call) {
    const bool is_tool = has(before(step.files.tree.text(call.program), "\n"), "python");
    if (!call.name.starts_with("python") && !is_tool) return std::nullopt;
    const std::optional<std::string> text =
        is_tool ? join(call.arguments, " ") + " " + step.files.read(call.program).value_or("")
                : python_text(step, call);
    if (!text || may_install(*text)) return std::nullopt;
    Strings paths = mentioned_paths(call, *text);
    // spaCy's models are packages.
    if (has(call.name + *text, "spacy")) paths.push_back(fmt::format("/{}/??_*_*", unknown_text));
    return paths;
}

bool may_fetch_packages(const BuildStep& step, const StepCall& call) {
    const CommandWords line(call.arguments, "-C --directory -f --file");
    const std::string folder = call.path(line.last("-C --directory", "."));
    const std::optional<std::string> text = step.files.read(join_path(folder, line.last("-f --file", "Makefile")));
    if (!text) {
        // One that CMake or Autoconf wrote only compiles.
        const auto has_configured = [&](const Unknown& unknown) {
            return !unknown.spared_libraries.empty() &&
                   std::ranges::any_of(unknown.paths,
                                       [&](const std::string& path) { return path != "/" && is_within(folder, path); });
        };
        return std::ranges::none_of(step.unknowns, has_configured) &&
               std::ranges::none_of(
                   Strings{"CMakeLists.txt", "../CMakeLists.txt", "configure", "configure.ac"},
                   [&](const std::string& name) { return step.files.tree.exists(fold_path(join_path(folder, name))); });
    }
    return std::ranges::any_of(words(lowercase(*text), " \t\r\n/@$(){}"), [](const std::string& word) {
        return matches_any({"pip*", "uv", "poetry", "*conda", "*mamba", "apt*", "dnf", "yum", "curl", "wget"}, word);
    });
}

}  // namespace

bool compiles_only(const BuildStep& step, const StepCall& call) {
    if (call.name == "make") return !may_fetch_packages(step, call);
    if (call.name.starts_with("python")) {
        const Strings operands = CommandWords(call.arguments, "").operands;
        return operands.size() == 2 && base_name(operands[0]) == "setup.py" && operands[1].starts_with("build");
    }
    return matches_any({"cmake", "ninja", "meson", "gcc*", "g++*", "cc", "c++", "clang*", "nvcc", "cargo", "rustc",
                        "go", "configure", "autoreconf", "autogen.sh", "bootstrap", "bazel*", "strip"},
                       call.name);
}

Strings libraries_spared_by(const Strings& packages) {
    const auto may_be_nvidias = [](const std::string& name) {
        return matches_any({"*cud*", "*nvidia*", "libcu*", "libnv*", "libnpp*", "*nccl*", "*tensorrt*", "*nsight*"},
                           name) ||
               !is_known(name);
    };
    return words(std::ranges::any_of(packages, may_be_nvidias)
                     ? ""
                     : "libcu[bdfst]* libcupti* libcurand* libnv* libnccl* libnpp*");
}

bool note_program(BuildStep& step, const StepCall& call) {
    using enum Unknown::Effect;
    const std::string what = fmt::format("what `{}` does", shortened(call.name, 40));
    const std::string line = join(call.arguments, " ");
    if (Strings paths = edited_paths(call); !paths.empty()) {
        step.note(what, changes, std::move(paths));
    } else if (is_one_of(call.name, {"chmod", "chown", "chgrp", "setfacl"})) {
        Strings places = words_after(CommandWords(call.arguments, "").operands, 1);
        for (std::string& word : places) word = call.place(word);
        step.note_modes(what, std::move(places));
    } else if (is_one_of(call.name, {"rm", "mkdir", "touch", "rmdir"}) ||
               (call.name == "xargs" && has(" " + line + " ", " rm "))) {
        step.note(what, none);
    } else if (is_one_of(call.name, {"npm", "npx", "yarn", "pnpm", "node", "bun", "corepack", "rustup"})) {
        Strings places{call.path("node_modules"), call.path("dist"), call.path("build"), call.home() + "/.cargo"};
        if (has(" " + line + " ", " -g ") || call.name == "corepack") append(places, {"/usr/bin", "/usr/local/bin"});
        step.note(what, adds, places);
    } else if (compiles_only(step, call)) {
        Strings places = mentioned_paths(call, line);
        places.push_back(has(line, "install") ? "/" : call.directory);
        step.note(what, adds, places).spared_libraries = libraries_spared_by();
    } else if (std::optional<Strings> written = paths_of_python(step, call)) {
        step.note(what, adds, std::move(*written));
    } else {
        return false;
    }
    return true;
}

}  // namespace imgcheck
