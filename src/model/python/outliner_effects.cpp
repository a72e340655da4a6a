// The statements by which a program may get modules that the image's search path does not show.
#include "python/outliner.hpp"
#include "shell/installers.hpp"
#include "shell/marks.hpp"
#include "shell/syntax.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The text between the quotes of any string, with its fields and escapes as they are written.
std::optional<std::string_view> raw_text(std::string_view token) {
    if (!token.ends_with('"') && !token.ends_with('\'')) return std::nullopt;
    return trim(token.substr(token.find_first_of("\"'")), "\"'");
}

/// A pattern for the name that an expression gives, such as `.testing` for `__name__ + ".testing"`.
std::string module_pattern(Tokens key) {
    std::string text;
    for (const std::string_view token : key) {
        const std::string_view piece = raw_text(token).value_or(token == "__name__" ? "{__name__}" : "{");
        if (token != "+") text += piece;
    }
    if (text.starts_with("{__name__}")) text.erase(0, text.find('}') + 1);
    const std::size_t field = text.find_first_of("{%");
    if (field != std::string::npos) text = text.substr(0, field) + "*";
    return consists_of(text, ".*") ? text : "*";
}

bool may_be_code(std::string_view name) { return matches_any({"*.py", "*.so", "*.pth", "*.sh", "*.whl"}, name); }

/// The words of a command that is given as a list or as one string, with `unknown_text` for what is computed.
Strings command_in(Tokens argument) {
    Strings command;
    for (const std::string_view token : argument) {
        if (token == "sys.executable") {
            command.emplace_back("python");
        } else if (const auto text = raw_text(token)) {
            for (const std::string& word : words(replace_all(*text, "{sys.executable}", "python"), " \t\n;&|()'\"")) {
                command.push_back(word.find_first_of("{%$") == std::string::npos ? word : std::string(unknown_text));
            }
        } else if (is_name_token(token) && !is_one_of(token, {"split", "shlex.split"})) {
            command.emplace_back(unknown_text);
        }
    }
    return command;
}

/// Whether the command that starts at this word may bring code.
bool brings_code(const Strings& command) {
    const std::string name = base_name(command.front());
    if (has_verb(command, {"--version"})) return false;
    if (name == "git") return has_verb(command, {"clone", "pull", "checkout", "submodule"});
    if (name == "curl" || name == "wget") return std::ranges::any_of(command, may_be_code);
    return makes_files(name) || is_python_name(name) || is_shell_name(name) || may_be_code(name) ||
           command.front().starts_with("./") ||
           is_one_of(name, {"cp", "mv", "ln", "rsync", "7z", "protoc", "aws", "gsutil"});
}

}  // namespace

void Outliner::system_statement(Tokens tokens) {
    const std::string_view target = after(tokens[0], ".");
    if (matches_any({"*.pop", "*.get", "*.remove", "*.index", "*.copy", "*.clear", "*.keys", "*.items"}, target)) {
        return;
    }
    if (tokens.size() > 3 && is_one_of(target, {"modules", "modules.setdefault"}) && tokens[1] != "=") {
        const std::size_t end = closing_bracket(tokens, 1);
        if (end >= tokens.size() || end == 2) return;
        if (target == "modules" && (end + 1 == tokens.size() || tokens[end + 1] != "=")) return;
        const std::string pattern = module_pattern(split_tokens(tokens.subspan(2, end - 2), ",").front());
        // It replaces itself, perhaps with a package that lies elsewhere.
        if (pattern.empty() && !has(source_, "LazyModule(")) emit(Op::hook, hooks::locations);
        if (pattern.empty()) return;
        return pattern == "*" ? emit(Op::hook, hooks::finder) : emit(Op::supply, pattern);
    }
    if (tokens.size() > 3 && is_one_of(target, {"path.insert", "path.append"})) {
        const auto arguments = split_tokens(tokens.subspan(2, tokens.size() - 3), ",");
        if (const auto path = arguments.empty() ? std::nullopt : path_value(arguments.back(), paths_)) {
            return emit(Op::add_path, fmt::format("{} {}", target == "path.insert" && tokens[2] != "-" ? 0 : 1, *path));
        }
    }
    emit(Op::hook, before(target, ".") == "path" ? hooks::path : hooks::finder);
}

void Outliner::note_process_names(std::string_view module, Tokens item) {
    const bool is_function = (module == "subprocess" && !matches_any({"[A-Z][A-Z]*", "*Error"}, item[0])) ||
                             (module == "os" && item[0] == "system");
    if (is_function || (module.empty() && item[0] == "subprocess" && item.size() == 3)) {
        add_unique(process_names_, item.back());
    }
}

bool Outliner::effect_call(std::string_view dotted, Tokens arguments) {
    const std::string_view owner = before(dotted, ".");
    const std::string_view function = last_part(dotted);
    if (is_one_of(dotted, {"os.system", "os.popen"}) || contains(process_names_, owner) ||
        (owner == "subprocess" && is_one_of(function, {"run", "call", "check_call", "check_output", "Popen"}))) {
        process_call(arguments);
    } else if (dotted == "pip.main") {
        emit(Op::process, processes::pip);
    } else if (dotted == "site.addsitedir" ||
               (is_one_of(function, {"append", "insert", "extend"}) && has(dotted, "sys.path."))) {
        emit(Op::hook, hooks::path);
    } else if (dotted == "pyximport.install" ||
               (is_one_of(function, {"append", "insert"}) && has(dotted, "meta_path."))) {
        emit(Op::hook, hooks::finder);
    } else if (dotted == "os.chdir") {
        emit(Op::change_directory, path_value(arguments, paths_).value_or(""));
    } else if (is_one_of(function, {"open", "write_text", "write_bytes", "extractall", "unpack_archive", "urlretrieve",
                                    "copytree", "copyfile", "symlink", "snapshot_download", "clone_from"}) ||
               is_one_of(dotted, {"shutil.copy", "shutil.copy2", "shutil.move", "protoc.main"})) {
        write_call(function, arguments);
    } else {
        return false;
    }
    return true;
}

void Outliner::process_call(Tokens arguments) {
    Strings command = arguments.empty() ? Strings() : command_in(split_tokens(arguments, ",").front());
    if (command.empty()) return;
    bool may_bring_code = command.front() == unknown_text;
    const bool is_list = arguments.front() == "[" || arguments.front() == "(";
    // In one string any word may start a command.
    for (bool is_first = true; !command.empty(); command.erase(command.begin()), is_first = false) {
        const Installer installer = installer_of(command);
        if (installer == Installer::system || installer == Installer::conda) {
            return emit(Op::process, processes::system);
        }
        may_bring_code = may_bring_code || ((is_first || !is_list) && brings_code(command));
        if (installer == Installer::none ||
            (!is_python_name(base_name(command.front())) && has_verb(command, {"apt", "apt-get", "conda"}))) {
            continue;
        }
        Strings names(std::min(std::ranges::find(command, "install") + 1, command.end()), command.end());
        std::erase_if(names,
                      [](const std::string& word) { return is_one_of(word, {"-q", "--quiet", "--no-cache-dir"}); });
        const auto is_name = [](const std::string& word) {
            return is_name_char(word[0]) && word.size() < 32 && consists_of(word, "-");
        };
        const bool are_names = !names.empty() && std::ranges::all_of(names, is_name);
        return emit(Op::process, std::string(processes::pip) + (are_names ? " " + join(names, " ") : ""));
    }
    if (may_bring_code) emit(Op::process, processes::other);
}

void Outliner::write_call(std::string_view function, Tokens arguments) {
    const std::vector<Tokens> parts = split_tokens(arguments, ",");
    Tokens target;
    if (function == "open") {
        const auto is_writing_mode = [](std::string_view token) {
            return is_one_of(string_value(token).value_or(""), {"w", "wb", "wt", "w+", "a", "x"});
        };
        if (std::ranges::none_of(arguments, is_writing_mode)) return;
        if (parts.size() > 1) target = parts.front();
    } else if (parts.size() > 1 && !function.starts_with("write_") && function != "snapshot_download") {
        target = parts[1];
    }
    // The name of a log or a model shows by its extension, also in a path that is computed.
    const auto is_other_file = [](std::string_view token) {
        const std::string name = base_name(raw_text(token).value_or(""));
        return matches("*.[a-z]*", name) && !may_be_code(name);
    };
    if (std::ranges::any_of(target, is_other_file)) return;
    const std::string path = path_value(target, paths_).value_or("");
    if (path.starts_with("/dev/") || (function == "open" && !path.empty() && !may_be_code(path))) return;
    emit(Op::write, may_be_code(path) ? path : "");
}

}  // namespace imgcheck
