// What the models share, and what is said of a program that has none.
#include "preview/programs.hpp"

#include "shell/marks.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

CallOutcome prints_lines(const Strings& printed) { return outcome_with(0, join(printed, "\n") + "\n"); }

/// Such as `import torch; print(torch.__version__)`.
bool only_looks(const std::string& code) {
    return std::ranges::all_of(words(code, ";\n"), [](const std::string& statement) {
        return matches_any({"import *", "from * import *", "print(*", "assert *"}, trim(statement));
    });
}

/// Where a program that fetches or unpacks writes, or nothing for any other.
Strings written_paths(const StepCall& call) {
    if (call.name == "curl" || call.name == "wget") {
        const CommandWords line(call.arguments, call.name == "curl" ? "-o --output -H -u -X --retry --output-dir"
                                                                    : "-O --output-document -P --directory-prefix");
        const std::string named = line.last(call.name == "curl" ? "-o --output" : "-O --output-document");
        const std::string folder = call.path(line.last("-P --directory-prefix --output-dir", "."));
        Strings paths;
        for (const std::string& url : line.operands) {
            if (has(url, "://")) {
                paths.push_back(join_path(folder, named.empty() ? base_name(before(url, "?")) : named));
            }
        }
        return paths;
    }
    const CommandWords line(call.arguments, "-C --directory -d -f -b --branch --depth -c -e");
    if (call.name == "git" && !line.operands.empty() && line.operands.front() == "clone") {
        const std::string& last = line.operands.back();
        return {call.path(line.operands.size() > 2 ? last : base_name(before(last, ".git")))};
    }
    if (is_one_of(call.name, {"git", "tar", "unzip", "gunzip"})) {
        return {call.path(line.last("-C --directory -d", "."))};
    }
    Strings paths;
    for (const std::string& file :
         call.name == "sed" ? words_after(line.operands, line.has("-e") ? 0 : 1) : Strings()) {
        paths.push_back(call.path(file));
    }
    return paths;
}

}  // namespace

void BuildStep::note(std::string what, Unknown::Effect effect, Strings paths) {
    unknowns.push_back({.what = std::move(what),
                        .effect = effect,
                        .paths = std::move(paths),
                        .moment = {layer},
                        .line = line,
                        .unless = fmt::format("line {}, which cannot be previewed, sees to it", line),
                        .settled_by = "build the image, and scan it"});
}

bool BuildStep::may_have_more() const {
    return std::ranges::any_of(unknowns,
                               [](const Unknown& unknown) { return unknown.effect != Unknown::Effect::none; });
}

std::string BuildStep::read(const std::string& path) const {
    const auto rewrites = [&](const Unknown& unknown) { return contains(unknown.paths, path); };
    if (const std::optional<std::string> text = files.read(path); text && std::ranges::none_of(unknowns, rewrites)) {
        return *text;
    }
    if (!files.tree.exists(path) && !may_have_more()) fail("there is no file {}", path);
    give_up("the content of {} is not known", path);
}

std::string BuildStep::machine() const {
    return architecture == "amd64" ? "x86_64" : replace_all(architecture, "arm64", "aarch64");
}

std::string StepCall::path(const std::string& word) const { return fold_path(join_path(directory, word)); }

bool is_idle(const Strings& arguments) {
    static const Strings programs = words(
        "apt-cache apt-key apt-mark awk base64 basename cat chpasswd cut date debconf-set-selections df dirname "
        "dpkg-query dpkg-reconfigure du egrep env fc-cache file getent gpg grep head hostname id imgcheck ldd locale "
        "locale-gen ls lsb_release md5sum nproc nvidia-smi passwd printenv readlink realpath sha*sum sleep sort "
        "ssh-keygen ssh-keyscan stat sync tail tr uname uniq update-ca-* update-locale wc whereis which whoami yes");
    const std::string name = base_name(arguments.front());
    const std::string line = join(arguments, " ");
    if (matches_any(programs, name)) return name != "env" || arguments.size() == 1;
    if (arguments.size() == 2 && is_one_of(arguments[1], {"--version", "-V", "--help"})) return true;
    if (name == "find") {
        return (!has(line, " -delete") && !has(line, " -exec")) || has(line, "__pycache__") || has(line, ".pyc");
    }
    if (name == "sed") return !CommandWords(words_after(arguments, 1), "-e").has("-i --in-place");
    if (name == "curl") return !CommandWords(words_after(arguments, 1), "-H -u -X").has("-o -O --output --remote-name");
    if (name == "wget") return CommandWords(words_after(arguments, 1), "-O").last("-O --output-document") == "-";
    return matches_any({"git config *", "git lfs install*", "*conda clean *", "*mamba clean *", "*conda config *"},
                       line);
}

std::optional<CallOutcome> answer_question(const BuildStep& step, const StepCall& call) {
    const FileTree& tree = step.files.tree;
    const std::string line = call.name + " " + join(call.arguments, " ");
    const Strings operands = CommandWords(call.arguments, "").operands;
    if (is_one_of(line, {"uname -m", "uname -p", "uname -i", "arch "})) return prints_lines({step.machine()});
    if (line == "dpkg --print-architecture") return prints_lines({step.architecture});
    if (line == "id -u") return prints_lines({std::to_string(call.user.user)});
    if (line == "cat " && call.input) return outcome_with(0, *call.input);
    if (line.starts_with("ls -d ")) return prints_lines(operands);
    if (call.name.starts_with("python") && call.arguments.size() == 2 && call.arguments[0] == "-c") {
        if (call.arguments[1] == "import ensurepip") {
            const bool is_there = !call.program.empty() && !tree.glob(dir_name(dir_name(tree.real_path(call.program))) +
                                                                      "/lib/python3*/ensurepip/__init__.py")
                                                                .empty();
            return outcome_with(is_there ? 0 : 1, "");
        }
        if (only_looks(call.arguments[1])) return outcome_with(std::nullopt, unknown_text);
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
    const std::optional<std::string> text = call.name == "cat" ? step.files.read(path) : std::nullopt;
    return text ? std::optional(outcome_with(0, *text)) : std::nullopt;
}

void note_program(BuildStep& step, const StepCall& call) {
    // A script that fetches a model is common, and replaces no package.
    std::string text = join(call.arguments, " ") + call.input.value_or("");
    for (const std::string& word : call.arguments) {
        if (word.ends_with(".py")) text += step.files.read(call.path(word)).value_or("install");
    }
    const bool only_adds =
        call.name.starts_with("python") &&
        !matches_any({"*install*", "*setup*", "*subprocess*", "*os.system*", "*build*", "*shutil*"}, text);
    const Strings paths = written_paths(call);
    step.note(fmt::format("what `{}` does", shortened(call.name, 40)),
              only_adds ? Unknown::Effect::adds : Unknown::Effect::changes, paths.empty() ? Strings{"/"} : paths);
}

}  // namespace imgcheck
