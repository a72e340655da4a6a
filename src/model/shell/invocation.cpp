#include "shell/invocation.hpp"

#include "support/lists.hpp"

namespace imgcheck {

ShellCall parse_shell_call(const Strings& command) {
    ShellCall call;
    auto word = command.begin() + 1;
    for (; word != command.end() && (word->starts_with('-') || word->starts_with('+')); ++word) {
        if (*word == "--" || *word == "-") {
            ++word;
            break;
        }
        if (*word == "--login") call.flags += 'l';
        if (*word == "--norc" || *word == "--noprofile") call.reads_startup_files = false;
        if (!word->starts_with("--")) call.flags += *word;
        call.options.push_back(*word);
        const bool takes_value = word->starts_with("--") ? word->ends_with("file") && *word != "--noprofile"
                                                         : word->find_first_of("oO") != std::string::npos;
        if (takes_value && word + 1 != command.end()) call.options.push_back(*++word);
    }
    call.operands.assign(word, command.end());
    return call;
}

bool is_dash_at(const FileTree& tree, const std::string& shell) { return base_name(tree.real_path(shell)) == "dash"; }

bool lacks_pipefail(const FileTree& tree, const std::string& shell) {
    const ElfFacts* elf = tree.find(shell).elf();
    return is_dash_at(tree, shell) && elf && !contains(elf->named_modules, pipefail_mark);
}

Strings startup_files(const FileTree& tree, const Process& process, const ShellCall& call, bool is_bash,
                      bool is_interactive) {
    if (!call.reads_startup_files) return {};
    const std::string home = process.get("HOME");
    Strings files;
    if (has(call.flags, "l")) {
        const Strings own{home + "/.bash_profile", home + "/.bash_login", home + "/.profile"};
        const std::string* first =
            find_first(own, [&](const std::string& path) { return is_bash && tree.exists(path); });
        files = {"/etc/profile", first ? *first : own.back()};
    } else if (is_bash && is_interactive) {
        files = {"/etc/bash.bashrc", home + "/.bashrc"};
    }
    if (is_bash && !is_interactive) files.push_back(process.get("BASH_ENV"));
    for (std::string& file : files) {
        if (file.starts_with("~/")) file = home + file.substr(1);
    }
    std::erase_if(files, [&](const std::string& path) {
        return !tree.is_file(path) || !denied_path(tree, path, process.user, Permission::read).empty();
    });
    return files;
}

}  // namespace imgcheck
