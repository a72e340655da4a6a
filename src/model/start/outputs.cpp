// What the tools print that scripts use to find their own files, their user and their environments.
#include "shell/shell.hpp"
#include "start/programs.hpp"
#include "start/users.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

CallOutcome prints(const std::string& line) { return {{}, line + "\n"}; }
CallOutcome fails() { return {{1}, ""}; }

/// A command's words, sorted.
struct ToolCall {
    std::string name;
    std::string flags;
    Strings operands;
};

std::optional<CallOutcome> path_output(const FileTree& tree, const ToolCall& tool, const Process& process) {
    if (tool.operands.empty() || !is_one_of(tool.name, {"dirname", "basename", "readlink", "realpath"})) return {};
    if (!is_spelled_out(tool.operands.front())) return prints(derived_from(tool.operands.front()));
    const std::string mark(is_guess(tool.operands.front()) ? guess_mark : "");
    std::string path = without_guess(tool.operands.front());
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    if (tool.name == "dirname") return prints(mark + dir_name(path));
    if (tool.name == "basename") {
        const std::string name = base_name(path);
        const std::string suffix = tool.operands.size() > 1 && name.ends_with(tool.operands[1]) ? tool.operands[1] : "";
        return prints(mark + name.substr(0, name.size() - suffix.size()));
    }
    path = join_path(process.directory, path);
    if (!is_known(path) || has(tool.flags, "relative") || is_within(path, "/proc")) return std::nullopt;
    if (tool.name == "readlink" && tool.flags.find_first_of("fem") == std::string::npos) {
        const Node* link = tree.entry(path);
        return link && link->is_symlink() ? prints(mark + link->link_target) : fails();
    }
    return prints(mark + (tree.exists(path) && !has(tool.flags, "s") ? tree.real_path(path) : fold_path(path)));
}

std::optional<CallOutcome> user_output(const FileTree& tree, const ToolCall& tool, const Identity& own) {
    if ((tool.name != "id" && tool.name != "whoami") || !own.is_known) return std::nullopt;
    const std::optional<Account> account = find_account(tree, tool.operands.empty() ? own.name : tool.operands.front());
    // A script may have added the user.
    if (!tool.operands.empty() && (!account || !account->is_listed)) return std::nullopt;
    const Identity& who = tool.operands.empty() ? own : account->identity;
    if (tool.name == "whoami" || (has(tool.flags, "u") && has(tool.flags, "n"))) {
        return account && account->is_listed ? prints(who.name) : fails();
    }
    if (tool.flags == "-u") return prints(std::to_string(who.user));
    return prints(tool.flags == "-g" ? std::to_string(who.groups.front()) : std::string(hidden_text));
}

bool asks_for_completion(const ProgramCall& call) {
    return std::ranges::any_of(call.arguments, [](const std::string& word) { return has(base_name(word), "complet"); });
}

/// The shell code that a tool prints for `eval`, as far as it matters.
std::optional<CallOutcome> hook_output(const ToolCall& tool, const ProgramCall& call, const std::string& path) {
    const Strings& rest = tool.operands;
    const bool is_manager = is_one_of(tool.name, {"conda", "mamba", "micromamba"});
    const auto activates = [](const std::string& name) {
        return prints(fmt::format("{}; conda activate {}", conda_hook_command, shell_quote(name)));
    };
    if (is_manager && !rest.empty() && rest.front().starts_with("shell")) {
        if (contains(rest, "activate")) return activates(rest.back() == "activate" ? "base" : rest.back());
        // conda's hook activates the base environment, and mamba's does not.
        if (tool.name != "conda") return prints(std::string(conda_hook_command));
        return prints(fmt::format("export CONDA_EXE={}; {}", shell_quote(path), activates("base").output));
    }
    if (is_manager && rest == Strings{"info"} && tool.flags == "--base" && !path.empty()) {
        return prints(dir_name(dir_name(path)));
    }
    if (tool.name == "pixi" && contains(rest, "shell-hook")) {
        return activates(absolute_path(call.process, ".pixi/envs/default"));
    }
    const bool is_harmless = is_one_of(tool.name, {"dircolors", "lesspipe", "locale-check", "ssh-agent", "pyenv"});
    if (tool.name == "getopt") return prints(std::string(hidden_text).append(guess_mark));
    if (is_harmless || (call.is_captured && asks_for_completion(call))) return prints("");
    return std::nullopt;
}

/// What a filter makes of a script's own text names no variable that the text does not.
std::optional<CallOutcome> filter_output(ShellContext& context, const ToolCall& tool, const ProgramCall& call) {
    if (!is_one_of(tool.name,
                   {"cat", "grep", "egrep", "sed", "awk", "tr", "cut", "xargs", "head", "tail", "sort", "uniq"})) {
        return {};
    }
    std::optional<std::string> input;
    for (const std::string& operand : tool.operands) {
        const std::string path = absolute_path(call.process, operand);
        const bool is_file = context.tree.is_file(path);
        if (!is_file && !operand.starts_with('/')) continue;
        const std::string_view text = context.may_differ(path) ? "" : context.tree.text(path);
        context.spend(text.size() / 64);
        const bool steers = std::ranges::any_of(context.steering,
                                                [&](const std::string& name) { return has(text, before(name, "*")); });
        input = input.value_or("") + std::string(text.empty() || steers ? unknown_text : hidden_text);
    }
    if (!input) input = call.input;
    if (!input) return std::nullopt;
    CallOutcome outcome;
    outcome.status.code.reset();
    outcome.status.is_expected = !is_question(tool.name);
    outcome.output = derived_from(*input + join(call.arguments, " ")).append(guess_mark);
    return outcome;
}

}  // namespace

std::optional<CallOutcome> predict_output(ShellContext& context, const ProgramCall& call, const std::string& path) {
    ToolCall tool{base_name(path.empty() ? call.arguments.front() : path)};
    for (const std::string& word : std::span(call.arguments).subspan(1)) {
        if (word.starts_with('-') && word != "--") tool.flags += word;
        if (!word.starts_with('-')) tool.operands.push_back(word);
    }
    if (tool.name == "true") return CallOutcome();
    if (tool.name == "false") return fails();
    if (tool.name == "uname" && (tool.flags.empty() || tool.flags == "-s")) return prints("Linux");
    if (tool.name == "which" && tool.operands.size() == 1 && is_known(call.process.get("PATH"))) {
        const std::string found = context.search_path(tool.operands.front(), call.process, true);
        if (!found.empty()) return prints(found);
        if (is_variable_name(tool.operands.front()) && call.process.unclear_script.empty()) return fails();
    }
    if (auto output = path_output(context.tree, tool, call.process)) return output;
    if (auto output = user_output(context.tree, tool, call.process.user)) return output;
    if (auto output = filter_output(context, tool, call)) return output;
    return hook_output(tool, call, path);
}

}  // namespace imgcheck
