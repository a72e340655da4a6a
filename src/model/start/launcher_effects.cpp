// What the programs of a start may do to files. Each makes an unknown that is as narrow as its words allow.
#include <utility>

#include "start/launcher.hpp"
#include "start/programs.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Past this many, a whole directory counts as written.
constexpr std::size_t most_written_paths = 500;

/// The value of the last of these options, in any of its spellings.
std::optional<std::string> option_value(const Strings& command, std::string_view letter, std::string_view name) {
    std::optional<std::string> value;
    for (std::size_t at = 1; at < command.size(); ++at) {
        const std::string& word = command[at];
        const bool is_short = word.starts_with('-') && !word.starts_with("--") && !letter.empty();
        if (at + 1 < command.size() && (word == name || (is_short && word.ends_with(letter)))) {
            value = command[++at];
        } else if (word.starts_with(std::string(name) + "=")) {
            value = after(word, "=");
        } else if (is_short && has(before(word, "/"), letter) && (has(word, "/") || word.ends_with('-'))) {
            value = after(word, letter);
        }
    }
    return value;
}

Strings operands_of(const Strings& command) {
    Strings operands(command.begin() + 1, command.end());
    std::erase_if(operands, [](const std::string& word) { return word.empty() || word.starts_with('-'); });
    return operands;
}

bool is_editor(const std::string& name, const Strings& command) {
    return name == "sed" && std::ranges::any_of(command, [](const std::string& word) {
               return matches_any({"-i*", "-[Ern]i", "--in-place*"}, word);
           });
}

/// Whether `ldconfig` writes /etc/ld.so.cache when it is given these words.
bool writes_loader_cache(const Strings& command) {
    return std::ranges::none_of(command, [](const std::string& word) {
        return matches_any({"-[pnNlCrV]*", "-[!-]*[pnNlCr]*", "--print-cache", "--version", "--help"}, word);
    });
}

/// Where a tool that fetches, unpacks or compiles puts its files, as its words spell that.
Strings made_paths(const std::string& name, const Strings& command) {
    const Strings operands = operands_of(command);
    if (name == "tar") {
        const bool only_packs =
            has_verb(command, {"--create", "--list", "cf", "czf", "cvf", "czvf", "zcf", "tf", "tzf"}) ||
            (command.size() > 1 && matches("-[ct]*", command[1]));
        return only_packs ? Strings() : Strings{option_value(command, "C", "--directory").value_or(".")};
    }
    if (name == "unzip") return {option_value(command, "d", "-d").value_or(".")};
    if (name == "git") {
        if (has_verb(command, {"clone"}) && operands.size() > 2 && has(operands.back(), "/")) return {operands.back()};
        const bool fetches = has_verb(command, {"clone", "pull", "checkout", "switch", "reset", "submodule", "apply"});
        return fetches ? Strings{option_value(command, "C", "-C").value_or(".")} : Strings();
    }
    if (name == "curl" || name == "wget") {
        const bool is_curl = name == "curl";
        const auto file =
            is_curl ? option_value(command, "o", "--output") : option_value(command, "O", "--output-document");
        if (file) return *file == "-" ? Strings() : Strings{*file};
        const auto keeps_name = [](const std::string& word) {
            return matches_any({"-O*", "-[!-]*O*", "--remote-name"}, word);
        };
        if (is_curl ? std::ranges::none_of(command, keeps_name) : has_verb(command, {"--spider"})) return {};
        return {
            option_value(command, is_curl ? "" : "P", is_curl ? "--output-dir" : "--directory-prefix").value_or(".")};
    }
    if (has_verb(command, {"--version"})) return {};
    if (has_verb(command, {"install", "--install"})) return {"/"};
    if (const auto output = option_value(command, "o", "--output-file")) return {*output};
    Strings folders{"."};
    for (const std::string& operand : operands) folders.push_back(has(operand, "/") ? dir_name(operand) : ".");
    return folders;
}

/// The command that `find -exec` or `xargs` runs, with something in place of the files that it is given.
Strings inner_command(const std::string& name, const Strings& command) {
    const auto start = std::find_if(command.begin() + 1, command.end(), [&](const std::string& word) {
        return name == "find" ? word.starts_with("-exec") : !word.starts_with('-') && word != "{}";
    });
    if (start == command.end()) return {};
    Strings inner(start + (name == "find" ? 1 : 0), command.end());
    std::erase_if(inner, [](const std::string& word) { return word == ";" || word == "+"; });
    if (inner.empty()) return {};
    if (!is_spelled_out(inner.front())) {
        for (const char* tool : {"chmod", "chown", "cp", "ln", "mv", "sed", "dos2unix", "tar", "unzip"}) {
            if (may_spell(inner.front(), tool)) inner.front() = tool;
        }
    }
    if (!contains(inner, "{}")) inner.emplace_back("{}");
    const std::string anywhere = name == "find" && !command[1].starts_with('-') ? command[1] : "/";
    const bool edits = is_one_of(inner.front(), {"chmod", "chown", "sed", "dos2unix"});
    std::ranges::replace(inner, std::string("{}"), edits ? anywhere : std::string(unknown_text));
    return inner;
}

/// The arguments that are paths, less the files that are there to be read.
Strings named_paths(const FileTree& tree, const ProgramCall& call) {
    Strings paths;
    for (const std::string& word : std::span(call.arguments).subspan(1)) {
        const std::string value = without_guess(word.starts_with('-') ? after(word, "=") : word);
        if ((!has(value, "/") && value != ".") || value.starts_with(unknown_text) || has(value, " ")) continue;
        if (std::string path = absolute_path(call.process, value); !tree.is_file(path)) {
            paths.push_back(std::move(path));
        }
    }
    return paths;
}

}  // namespace

void Launcher::note_effects(const ProgramCall& call, const std::string& path, Role role) {
    if (call.is_last || call.arguments.empty()) return;
    if (const Installer installer = installer_of(call.arguments); installer != Installer::none) {
        return note_installer(call, installer);
    }
    if (role == Role::utility) return note_utility(call);
    if (call.is_captured) return;
    Strings paths = named_paths(tree, call);
    // A program of the application may write beside itself, and a tool where it is told to build.
    const bool is_own = tree.is_file(path) && !dir_name(path).ends_with("bin");
    if (is_own) paths.push_back(dir_name(path));
    if (is_own || has_verb(call.arguments, {"build", "compile", "generate"})) {
        paths.push_back(absolute_path(call.process, "."));
    }
    std::erase(paths, "/");
    note_writing(call.script, tree.is_file(path) ? fmt::format("`{}`", base_name(path)) : "a command", std::move(paths),
                 Unknown::Effect::adds);
}

void Launcher::note_installer(const ProgramCall& call, Installer installer, std::string_view how) {
    const Process& process = call.process;
    const auto prefix_of = [&](const std::string& name) {
        return dir_name(dir_name(has(name, "/") ? absolute_path(process, name) : search_path(name, process, false)));
    };
    Strings paths = named_paths(tree, call);
    if (installer == Installer::system) {
        append(paths,
               words("/bin /sbin /lib /lib64 /etc /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share "
                     "/usr/include /usr/local/cuda* /opt/nvidia"));
    } else if (installer == Installer::conda) {
        append(paths, {prefix_of(call.arguments.front()), prefix_of("python"), process.get("CONDA_PREFIX"),
                       process.get("MAMBA_ROOT_PREFIX"), process.get("HOME") + "/.conda"});
    } else {
        Strings prefixes{prefix_of(call.arguments.front()),
                         prefix_of("python"),
                         prefix_of("python3"),
                         process.get("VIRTUAL_ENV"),
                         process.get("UV_PROJECT_ENVIRONMENT"),
                         process.get("HOME") + "/.local"};
        if (contains(prefixes, "/usr") || contains(prefixes, "/")) append(prefixes, {"/usr", "/usr/local"});
        for (const std::string& prefix : prefixes) {
            if (prefix.starts_with('/')) append(paths, {join_path(prefix, "bin"), join_path(prefix, "lib*/python*")});
        }
        append(paths, {absolute_path(process, ".venv"), absolute_path(process, "venv")});
        if (has_verb(call.arguments, {"setup.py"})) paths.push_back(absolute_path(process, "."));
    }
    std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/') || path == "/"; });
    written.insert(paths.begin(), paths.end());
    const std::string script = script_title(call.script);
    const std::string tool = base_name(call.arguments.front());
    note(
        {.what = how.empty() ? fmt::format("what {} installs", script)
                             : fmt::format("what `{} run` installs {}", tool, how),
         .effect = Unknown::Effect::changes,
         .paths = std::move(paths),
         .unless = how.empty() ? script + " installs what it needs" : fmt::format("`{} run` installs it {}", tool, how),
         .settled_by = fmt::format("install it when the image is built; or {}", run_the_script)});
}

void Launcher::note_utility(const ProgramCall& call) {
    const Strings& command = call.arguments;
    const std::string name = base_name(command.front());
    if (name == "ldconfig") return note_ldconfig(call);
    if (name == "find" || name == "xargs") {
        const ShellDepth level(*this);
        return note_effects({inner_command(name, command), call.process, {}, call.script}, "", Role::utility);
    }
    if (!makes_files(name) && !changes_operands(name) && !is_editor(name, command)) return;

    const bool copies = is_one_of(name, {"cp", "ln", "mv", "install", "rsync"});
    Strings paths;
    if (copies) {
        paths = copied_paths(call);
    } else if (makes_files(name)) {
        paths = made_paths(name, command);
    } else {
        paths = operands_of(command);
        std::erase_if(paths, [](const std::string& path) { return base_name(without_guess(path)) == unknown_text; });
    }
    for (std::string& path : paths) path = possible_path(call.process, path);
    if (is_one_of(name, {"chmod", "chown", "chgrp", "setfacl"})) return reassigned.insert(paths.begin(), paths.end());
    if (name == "mkdir") std::erase_if(paths, [&](const std::string& path) { return tree.exists(path); });
    written.insert(paths.begin(), paths.end());
    if (name == "mkdir") return;
    if (name == "rm" || name == "rmdir") {
        // Only the files that are there can go, and none comes.
        for (const std::string& path : std::exchange(paths, {})) {
            if (tree.exists(path)) add_copies(path, path, paths);
        }
    }
    note_writing(call.script, fmt::format("`{}`", name), std::move(paths));
}

std::string Launcher::written_file(const ProgramCall& call) const {
    const Strings& command = call.arguments;
    const std::string name = base_name(command.front());
    if (name == "ldconfig") return writes_loader_cache(command) ? "/etc/ld.so.cache" : "";
    const Strings operands = operands_of(command);
    if (option_value(command, "t", "--target-directory") || operands.empty()) return {};
    // The last is a destination for each of them, and no option's value.
    std::string path = absolute_path(call.process, operands.back());
    if (!is_known(operands.back() + call.process.directory)) return {};
    if (name == "mkdir") return tree.exists(path) ? "" : path;
    if (is_one_of(name, {"touch", "cp", "mv", "tee"}) || (name == "ln" && operands.size() > 1)) return path;
    const bool changes_it = is_one_of(name, {"chmod", "chown", "chgrp", "rm"}) || is_editor(name, command);
    // `chmod` and `rm` may act on a link itself, or pass it over.
    return changes_it && tree.entry(path) && !tree.entry(path)->is_symlink() ? path : "";
}

void Launcher::check_writing(const ProgramCall& call, Trace& events) {
    const std::string path = image_.read_only_mounts.empty() ? "" : written_file(call);
    if (path.empty() || !is_read_only(path)) return;
    current_script = call.script;
    events.add(add_fault({ScriptFault::Kind::read_only, path}, call.process));
}

Strings Launcher::copied_paths(const ProgramCall& call) {
    const std::string name = base_name(call.arguments.front());
    Strings sources = operands_of(call.arguments);
    const std::optional<std::string> folder =
        name == "rsync" ? std::nullopt : option_value(call.arguments, "t", "--target-directory");
    if (folder) std::erase(sources, *folder);
    if (folder || (name == "ln" && sources.size() == 1)) sources.push_back(folder.value_or(".") + "/");
    if (sources.size() < 2) return {};
    const std::string destination = possible_path(call.process, sources.back());
    const bool replaces_link = name == "ln" && tree.entry(destination) && tree.entry(destination)->is_symlink();
    const bool is_named_directory = sources.back().ends_with('/') || !is_spelled_out(base_name(destination));
    sources.pop_back();
    Strings paths;
    for (const std::string& word : sources) {
        const bool is_relative_link = name == "ln" && !word.starts_with('/') && !tree.is_directory(destination);
        const std::string source =
            possible_path(call.process, is_relative_link ? join_path(dir_name(destination), word) : word);
        const bool takes_content = word.ends_with("/.") || word == "." || (name == "rsync" && word.ends_with('/')) ||
                                   has_verb(call.arguments, {"-T", "-rT", "-aT"});
        const bool goes_inside = !takes_content && (is_named_directory || tree.is_directory(destination));
        // An earlier command may have made a directory there.
        if (goes_inside || may_differ(destination)) {
            add_copies(source, join_path(destination, base_name(source)), paths);
        }
        if (!goes_inside || replaces_link || !is_known(destination)) add_copies(source, destination, paths);
        if (name == "mv" && tree.exists(source)) add_copies(source, source, paths);
    }
    return paths;
}

/// A directory of the image brings only what it holds.
void Launcher::add_copies(const std::string& source, const std::string& destination, Strings& paths) {
    const ShellDepth level(*this);
    const Node* node = tree.find(source).node;
    const auto lies_in_it = [&](const std::string& path) { return is_within(path, source); };
    if (!node || !node->is_directory() || paths.size() + node->children.size() > most_written_paths ||
        (source != destination && (may_differ(source) || std::ranges::any_of(written, lies_in_it))) ||
        std::ranges::any_of(volumes, lies_in_it)) {
        if (node && node->is_file() && base_name(destination) == unknown_text) return;
        return paths.push_back(destination);
    }
    spend(node->children.size() + written.size() / 16);
    if (source != destination && !tree.exists(destination)) written.insert(destination);
    for (const auto& [name, child] : node->children) {
        const std::string copy = join_path(destination, name);
        if (child->is_directory() && tree.is_directory(copy)) {
            add_copies(join_path(source, name), copy, paths);
        } else {
            paths.push_back(copy);
        }
    }
}

// What the loader's cache then holds is worked out later, with the driver in place.
void Launcher::note_ldconfig(const ProgramCall& call) {
    if (has_verb(call.arguments, {"-p", "--print-cache", "--version"})) return;
    if ((call.process.user.is_known && call.process.user.user != 0) || is_read_only("/etc/ld.so.cache")) return;
    if (!ldconfig_directories_) ldconfig_directories_.emplace();
    bool is_clear =
        std::ranges::none_of(written, [](const std::string& path) { return path.starts_with("/etc/ld.so.conf"); });
    for (const std::string& operand : operands_of(call.arguments)) {
        const std::string path = absolute_path(call.process, operand);
        is_clear = is_clear && is_known(path);
        if (is_known(path)) add_unique(*ldconfig_directories_, path);
    }
    if (!is_clear) note_writing(call.script, "`ldconfig`", {"/etc/ld.so.cache"});
}

}  // namespace imgcheck
