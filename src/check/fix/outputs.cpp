#include "fix/outputs.hpp"

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

std::string assignment_command(const NetChanges::Variable& variable) {
    return variable.value ? fmt::format("export {}={}\n", variable.name, shell_quote(*variable.value))
                          : fmt::format("unset {}\n", variable.name);
}

/// Activation may start from any value, so a list that only grows is extended and not replaced.
std::string activation_command(const NetChanges::Variable& variable) {
    const auto& [name, old_value, value] = variable;
    const std::string padded = ":" + value.value_or("") + ":";
    const std::size_t at = old_value.empty() ? 0 : padded.find(":" + old_value + ":");
    if (!value || !is_path_list(name) || at == std::string::npos) return assignment_command(variable);
    const std::string front(trim(old_value.empty() ? padded : padded.substr(0, at), ":"));
    const std::string back(trim(old_value.empty() ? "" : padded.substr(at + old_value.size() + 1), ":"));
    std::string commands;
    if (!front.empty()) commands += fmt::format("export {0}={1}\"${{{0}:+:${0}}}\"\n", name, shell_quote(front));
    if (!back.empty()) commands += fmt::format("export {0}=\"${{{0}:+${0}:}}\"{1}\n", name, shell_quote(back));
    return commands;
}

}  // namespace

ImagePatch image_patch(const NetChanges& changes, const FileTree& tree) {
    ImagePatch patch{.layer_instruction = "RUN " + changes.link_command()};
    for (const NetChanges::Variable& variable : changes.variables) {
        patch.variables.emplace_back(variable.name, variable.value);
    }
    if (changes.links.empty()) return patch;
    // An entry for a directory that exists would reset its owner and mode, and one for a link would replace the link.
    std::string directory = "/";
    for (const std::string& name : words(link_directory, "/")) {
        directory = join_path(directory, name);
        if (tree.is_directory(directory)) {
            directory = tree.real_path(directory);
        } else {
            patch.entries.push_back({.path = directory, .kind = EntryKind::directory});
        }
    }
    for (const auto& [name, file] : changes.links) {
        patch.entries.push_back({.path = join_path(directory, name), .kind = EntryKind::symlink, .link_target = file});
    }
    return patch;
}

std::string shell_script(const NetChanges& changes) {
    std::string script;
    for (const NetChanges::Variable& variable : changes.variables) script += assignment_command(variable);
    return script;
}

Strings write_conda_scripts(const NetChanges& changes, const std::string& prefix) {
    // The name sorts last, so that no package's own script undoes it.
    Strings paths{join_path(prefix, "etc/conda/activate.d/zz-imgcheck.sh"),
                  join_path(prefix, "etc/conda/deactivate.d/zz-imgcheck.sh")};
    const std::string header = "# Written by `imgcheck fix --conda`.\n";
    std::string activate = try_read_file(paths[0]).value_or(header);
    std::string deactivate = try_read_file(paths[1]).value_or(header);
    for (const NetChanges::Variable& variable : changes.variables) {
        const std::string saved = "IMGCHECK_SAVED_" + variable.name;
        if (!has(activate, saved)) {
            activate += fmt::format("if [ -n \"${{{0}+set}}\" ]; then export {1}=\"${0}\"; fi\n", variable.name, saved);
            deactivate +=
                fmt::format("if [ -n \"${{{1}+set}}\" ]; then export {0}=\"${1}\"; else unset {0}; fi\nunset {1}\n",
                            variable.name, saved);
        }
        if (!has(activate, activation_command(variable))) activate += activation_command(variable);
    }
    for (const std::string& path : paths) make_directories(dir_name(path));
    write_file(paths[1], deactivate);
    write_file(paths[0], activate);
    return paths;
}

}  // namespace imgcheck
