#include "cli/completions.hpp"

#include "cli/command.hpp"
#include "report/format.hpp"
#include "rules/rule.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

Strings choices_for(const Option& option) {
    if (option.value == "FORMAT") return format_names();
    Strings choices = has(option.value, "|") ? split(option.value, "|") : Strings();
    for (const Rule& rule : all_rules()) {
        if (option.value == "RULE") choices.emplace_back(rule.name);
    }
    return choices;
}

}  // namespace

std::string bash_completion() {
    Strings names;
    std::string cases;
    for (const CommandSpec& command : all_commands()) {
        names.push_back(command.name);
        Strings flags;
        Strings positional;
        for (const Option& option : command.options) {
            append(option.is_positional() ? positional : flags,
                   option.is_positional() ? choices_for(option) : split(option.names, ","));
            if (option.is_positional() || choices_for(option).empty()) continue;
            cases += fmt::format("    \"{} --{} \"*) words='{}' ;;\n", command.name, option.key(),
                                 join(choices_for(option), " "));
        }
        cases += fmt::format("    \"{} \"*\" -\"*) words='{}' ;;\n", command.name, join(flags, " "));
        if (!positional.empty()) {
            cases += fmt::format("    \"{} \"*) words='{}' ;;\n", command.name, join(positional, " "));
        }
    }
    return fmt::format(R"bash(_imgcheck() {{
    local words='' current=${{COMP_WORDS[COMP_CWORD]}}
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $current" in
{}    esac
    [ "$COMP_CWORD" -eq 1 ] && words='{} --help --version'
    # shellcheck disable=SC2207 # zsh has no mapfile
    COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _imgcheck imgcheck
)bash",
                       cases, join(names, " "));
}

std::string zsh_completion() {
    std::string script = "#compdef imgcheck\nlocal -a commands\ncommands=(\n";
    std::string cases;
    for (const CommandSpec& command : all_commands()) {
        script += "  " + shell_quote(command.name + ":" + command.summary) + "\n";
        cases += fmt::format("{}) _arguments", command.name);
        for (const Option& option : command.options) {
            const Strings choices = choices_for(option);
            const std::string action = choices.empty() ? ":value:_files" : ":value:(" + join(choices, " ") + ")";
            const std::string name = option.is_positional() ? "" : "--" + option.key();
            cases += " " + shell_quote((option.repeats ? "*" : "") + name + (option.value.empty() ? "" : action));
        }
        cases += " ;;\n";
    }
    return script +
           ")\nif ((CURRENT == 2)); then _describe command commands; return; fi\nshift words; ((CURRENT--))\ncase "
           "$words[1] in\n" +
           cases + "esac\n";
}

std::string fish_completion() {
    std::string script;
    for (const CommandSpec& command : all_commands()) {
        script += fmt::format("complete -c imgcheck -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                              shell_quote(command.summary));
        for (const Option& option : command.options) {
            const Strings choices = choices_for(option);
            const std::string flag =
                option.is_positional() ? "" : fmt::format(" -l {}{}", option.key(), option.value.empty() ? "" : " -r");
            script += fmt::format("complete -c imgcheck -n '__fish_seen_subcommand_from {}'{}{} -d {}\n", command.name,
                                  flag, choices.empty() ? "" : " -f -a " + shell_quote(join(choices, " ")),
                                  shell_quote(option.help));
        }
    }
    return script;
}

}  // namespace imgcheck
