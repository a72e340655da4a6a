// Calls that change nothing, and what they print.
#include "preview/python_site.hpp"
#include "shell/marks.hpp"
#include "start/users.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

CallOutcome prints_lines(const Strings& printed) { return outcome_with(0, join(printed, "\n") + "\n"); }

/// Such as `import torch; print(torch.__version__)`.
bool only_looks(const std::string& code) {
    return std::ranges::all_of(words(code, ";\n"), [](const std::string& statement) {
        return matches_any({"import *", "from * import *", "print(*", "assert *"}, trim(statement));
    });
}

/// The value of an expression that names a place, such as `sys.prefix` or `os.path.dirname(torch.__file__)`.
std::optional<std::string> place_named(const std::string& term, const PythonSite& site, const FileTree& tree) {
    if (matches("'*'", term) && std::ranges::count(term, '\'') == 2 && !has(term, "\\")) {
        return std::string(trim(term, "'"));
    }
    if (term == "sys.prefix") return site.python().prefix;
    if (term == "site.getsitepackages()[0]" ||
        matches_any({"sysconfig.get_path('p???lib')", "sysconfig.get_paths()?'p???lib'?"}, term)) {
        return site.folder();
    }
    const bool is_by_file = matches("os.path.dirname(*.__file__)", term);
    const std::string_view module = is_by_file ? before(after(term, "("), ".__file__") : before(term, ".__path__[0]");
    if (!consists_of(module, ".") || (!is_by_file && term != std::string(module) + ".__path__[0]")) return std::nullopt;
    std::string folder = site.python().find(tree, replace_all(module, ".", "/"));
    // A namespace package has no file.
    if (folder.empty() || (is_by_file && !tree.exists(folder + "/__init__.py"))) return std::nullopt;
    return folder;
}

/// For code that only imports, and then prints a sum of such places.
std::string printed_by_python(BuildStep& step, const StepCall& call) {
    const std::string code = replace_all(call.arguments[1], "\"", "'");
    const std::string_view sum = trim(after(code, "print("), " ;\n");
    if (!sum.ends_with(')') || !describe_python(step.files.tree, call.program, call.environment)) {
        return std::string(unknown_text);
    }
    const PythonSite site(step, call, call.program);
    std::string text;
    for (const std::string& term : split(sum.substr(0, sum.size() - 1), "+")) {
        text += place_named(std::string(trim(term)), site, step.files.tree).value_or(std::string(unknown_text));
    }
    return text + "\n";
}

/// `id` and `getent`, unless an unknown step may have added the account.
std::optional<CallOutcome> answer_on_accounts(const BuildStep& step, const StepCall& call) {
    const CommandWords line(call.arguments, "");
    const bool is_getent =
        call.name == "getent" && line.operands.size() == 2 && is_one_of(line.operands[0], {"passwd", "group"});
    if (!is_getent && (call.name != "id" || line.operands.size() > 1)) return std::nullopt;
    const std::string database = is_getent ? "/etc/" + line.operands[0] : "/etc/passwd";
    const std::string asked = line.operands.empty() ? std::to_string(call.user.user) : line.operands.back();
    for (const Strings& fields : account_rows(step.files.tree, database)) {
        if (fields[0] != asked && fields[1] != asked) continue;
        if (line.has("-u")) return prints_lines({fields[line.has("-n") ? 0 : 1]});
        return line.has("-g") && !line.has("-n") ? prints_lines({fields[2]}) : outcome_with(0, unknown_text);
    }
    // Packages' scripts add accounts too, with names of their own and small numbers.
    constexpr std::uint64_t first_of_users = 1000;
    const bool is_absent = parse_number(asked).value_or(0) >= first_of_users && !step.may_supply(database);
    return is_absent && !line.operands.empty() ? std::optional(outcome_with(is_getent ? 2 : 1, "")) : std::nullopt;
}

}  // namespace

bool is_idle(const Strings& arguments) {
    static const Strings programs = words(
        "apt-cache apt-key apt-mark awk base64 basename cat chpasswd cut date debconf-set-selections df dirname "
        "dpkg-query dpkg-reconfigure du egrep env fc-cache file getent gpg grep head hostname id imgcheck ldd locale "
        "locale-gen ls lsb_release md5sum nproc nvidia-smi passwd printenv readlink realpath sha*sum sleep sort "
        "ssh-keygen ssh-keyscan stat sync tail tr uname uniq update-ca-* update-locale wc whereis which whoami yes");
    const std::string name = base_name(arguments.front());
    const std::string line = join(arguments, " ");
    if (matches("dpkg-reconfigure* dash", line)) return false;
    if (matches_any(programs, name)) return name != "env" || arguments.size() == 1;
    if (arguments.size() == 2 && is_one_of(arguments[1], {"--version", "-V", "--help"})) return true;
    if (name == "find") return !has(line, " -delete") && !has(line, " -exec");
    if (name == "sed") return !CommandWords(words_after(arguments, 1), "-e").has("-i --in-place");
    return matches_any({"git config *", "git lfs install*", "*conda clean *", "*mamba clean *"}, line);
}

std::optional<CallOutcome> answer_question(BuildStep& step, const StepCall& call) {
    const FileTree& tree = step.files.tree;
    const std::string line = call.name + " " + join(call.arguments, " ");
    const Strings operands = CommandWords(call.arguments, "").operands;
    if (is_one_of(line, {"uname -m", "uname -p", "uname -i", "arch "})) return prints_lines({step.machine()});
    if (is_one_of(line, {"uname ", "uname -s"})) return prints_lines({"Linux"});
    if (call.name == "nproc") return prints_lines({"4"});
    if (line == "dpkg --print-architecture") return prints_lines({step.architecture});
    if (line == "id -u") return prints_lines({std::to_string(call.user.user)});
    if (is_one_of(line, {"lsb_release -cs", "lsb_release -sc", "lsb_release -c -s", "lsb_release -s -c"}) &&
        !release_codename(step).empty()) {
        return prints_lines({release_codename(step)});
    }
    if (auto answer = answer_on_accounts(step, call)) return answer;
    if (line.starts_with("ls -d ")) return prints_lines(operands);
    if (call.name.starts_with("python") && call.arguments.size() == 2 && call.arguments[0] == "-c") {
        if (call.arguments[1] == "import ensurepip") {
            const bool is_there = !call.program.empty() && !tree.glob(dir_name(dir_name(tree.real_path(call.program))) +
                                                                      "/lib/python3*/ensurepip/__init__.py")
                                                                .empty();
            return outcome_with(is_there ? 0 : 1, "");
        }
        if (only_looks(call.arguments[1])) return outcome_with(std::nullopt, printed_by_python(step, call));
    }
    if (call.arguments.empty() || operands.size() != 1) return std::nullopt;
    const std::string path = call.path(operands.front());
    if (call.name == "which") {
        const std::string found = tree.which(operands.front(), call.environment.entries("PATH"));
        if (!found.empty() || !step.may_have_more()) return found.empty() ? outcome_with(1, "") : prints_lines({found});
    }
    if (call.name == "dirname") return prints_lines({dir_name(operands.front())});
    if (call.name == "basename") return prints_lines({base_name(operands.front())});
    if ((call.name == "realpath" || line.starts_with("readlink -f")) && tree.exists(path)) {
        return prints_lines({tree.real_path(path)});
    }
    return std::nullopt;
}

}  // namespace imgcheck
