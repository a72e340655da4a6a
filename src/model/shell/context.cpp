#include "shell/context.hpp"

#include "layer/keep_rules.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

bool lies_under(const std::set<std::string>& directories, const std::string& path) {
    constexpr std::size_t longest_path = 4096;
    for (std::string above = path.substr(0, longest_path); above.size() > 1; above = dir_name(above)) {
        if (directories.contains(above)) return true;
    }
    return directories.contains("/");
}

}  // namespace

void ShellContext::spend(std::size_t units) {
    if (units > work_left_) throw PastLimit("it is past the limit on the work of following scripts");
    work_left_ -= units;
}

ShellDepth::ShellDepth(ShellContext& context) : context_(context) {
    if (context.depth >= shell_limits::depth) throw PastLimit("it is past the limit on nested scripts and functions");
    ++context.depth;
}

Strings ShellContext::glob(const std::string& pattern) {
    Strings found{""};
    for (const std::string& part : words(pattern, "/")) {
        const Strings choices = plain_patterns(part).value_or(Strings());
        const bool is_plain = !has_wildcard(part);
        Strings next;
        for (const std::string& directory : found) {
            spend(1 + directory.size() / 16);
            const Node* node = tree.find(directory + "/").node;
            if (!node || !node->is_directory()) continue;
            if (is_plain) {
                std::string path = directory + "/" + unescape_pattern(part);
                if (tree.entry(path)) next.push_back(std::move(path));
                continue;
            }
            spend(node->children.size() * (choices.size() + directory.size() / 64));
            for (const auto& [name, child] : node->children) {
                const bool is_visible = !name.starts_with('.') || part.starts_with('.');
                if (is_visible && matches_any(choices, name)) next.push_back(directory + "/" + name);
            }
        }
        found = std::move(next);
    }
    if (pattern.ends_with('/')) {
        std::erase_if(found, [&](const std::string& path) { return !tree.is_directory(path); });
        for (std::string& path : found) path += '/';
    }
    return found;
}

std::string ShellContext::recall_name(const std::string& directory, const std::string& name) {
    const Node* node = is_spelled_out(name) ? nullptr : tree.find(directory).node;
    if (!node) return name;
    spend(node->children.size() / 16);
    const auto* found = find_first(node->children, [&](const auto& entry) { return may_spell(name, entry.first); });
    return found ? found->first : name;
}

std::string ShellContext::recall_paths(const std::string& text, const std::string& directory) {
    if (is_spelled_out(text) || !has(text, "/")) return text;
    Strings paths = split(text, ":");
    for (std::string& path : paths) {
        std::string parent = path.starts_with('/') ? "/" : directory;
        Strings names = split(path, "/");
        for (std::string& name : names) {
            spend(1 + parent.size() / 16);
            name = recall_name(parent, name);
            parent = join_path(parent, name);
        }
        path = join(names, "/");
    }
    return join(paths, ":");
}

std::string ShellContext::search_path(const std::string& name, const Process& process, bool runs) {
    for (const std::string& entry : split(without_guess(process.get("PATH")), ":")) {
        spend(1);
        const std::string directory = absolute_path(process, entry);
        std::string path = join_path(directory, recall_name(directory, name));
        if (!tree.is_file(path)) continue;
        if (!runs || denied_path(tree, path, process.user, Permission::execute).empty()) return path;
    }
    return {};
}

bool ShellContext::is_supplied_at_run_time(const std::string& path) const {
    const auto holds = [&](const std::string& directory) { return is_within(path, directory); };
    const Strings of_runtime{"/dev", "/proc", "/sys", "/run", "/var/run", "/usr/local/nvidia", "/usr/lib/wsl"};
    const std::string name = base_name(path);
    if (is_runtime_program(name) || matches_any({"libnvidia-*", "libcuda.so*"}, name)) return !tree.exists(path);
    return std::ranges::any_of(of_runtime, holds) || std::ranges::any_of(volumes, holds) || path == "/.dockerenv";
}

bool ShellContext::may_differ(const std::string& path) const {
    return is_supplied_at_run_time(path) || lies_under(written, path);
}

bool ShellContext::is_reassigned(const std::string& path) const { return lies_under(reassigned, path); }

std::shared_ptr<const ShellCommand> ShellContext::script_at(const std::string& path) {
    const Node* node = tree.find(path).node;
    if (!node) return nullptr;
    if (node->size > small_text || (node->size > 0 && tree.text(path).empty())) {
        skip(path, node->size > small_text ? fmt::format("it is past the limit of {} KiB", small_text >> 10U)
                                           : "it has neither a `#!` line nor the name of a script");
        return nullptr;
    }
    std::shared_ptr<const ShellCommand>& script = scripts_[node];
    if (!script) {
        spend(tree.text(path).size() / 2);
        script = std::make_shared<ShellCommand>(parse_shell(tree.text(path)));
    }
    return script;
}

void ShellContext::note(Unknown unknown) {
    spend(unknowns.size() / 16 + unknown.paths.size());
    const auto is_same = [&](const Unknown& known) {
        return known.paths == unknown.paths && known.what == unknown.what;
    };
    if (std::ranges::any_of(unknowns, is_same)) return;
    unknown.moment.step = ++serial;
    if (unknown.settled_by.empty()) unknown.settled_by = run_the_script;
    unknowns.push_back(std::move(unknown));
}

void ShellContext::skip(const std::string& script, std::string_view reason) {
    constexpr std::size_t most = 20;
    if (++skips <= most) note({.what = fmt::format("what {} does: {}", script_title(script), reason)});
}

void ShellContext::note_writing(const std::string& script, std::string_view writer, Strings paths,
                                Unknown::Effect effect) {
    std::erase_if(paths, [](const std::string& path) { return is_within(path, "/dev"); });
    if (paths.empty()) return;
    note({.what = fmt::format("what {} writes in {}", writer, script_title(script)),
          .effect = effect,
          .paths = std::move(paths),
          .is_routine = true,
          .unless = fmt::format("{} in {} sees to it", writer, script_title(script))});
}

void ShellContext::note_absent_input(const std::string& script, const std::string& path) {
    if (!is_known(path) || dir_name(path) == "/" || tree.exists(dir_name(path))) return;
    note({.what = fmt::format("what is at {}, which {} uses", dir_name(path), script_title(script)),
          .effect = Unknown::Effect::adds,
          .paths = {dir_name(path)},
          .unless = fmt::format("a mount at {} supplies it", dir_name(path)),
          .settled_by = "give that mount with `--mount SOURCE:PATH`"});
}

std::string script_title(const std::string& script) { return script.empty() ? "the image's command" : script; }

std::string absolute_path(const Process& process, const std::string& path) {
    return fold_path(join_path(without_guess(process.directory), without_guess(path)));
}

std::string possible_path(const Process& process, const std::string& path) {
    return absolute_path(process, without_guess(path).starts_with(unknown_text) ? "/" + path : path);
}

bool is_runtime_program(std::string_view name) {
    return is_one_of(name, {"nvidia-smi", "nvidia-debugdump", "nvidia-persistenced", "nvidia-cuda-mps-control",
                            "nvidia-cuda-mps-server"});
}

}  // namespace imgcheck
