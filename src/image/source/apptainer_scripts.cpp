#include "source/apptainer_scripts.hpp"

#include "support/lists.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

constexpr const char* runscript = "/.singularity.d/runscript";
constexpr const char* converted_variables = "/.singularity.d/env/10-docker2singularity.sh";

bool take_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

/// Takes text up to and with a closing double quote. Nothing if a shell would substitute something in it.
std::optional<std::string> take_quoted(std::string_view& text) {
    std::string value;
    while (!take_prefix(text, "\"")) {
        if (text.empty() || text.front() == '$' || text.front() == '`') return std::nullopt;
        if (text.size() > 1 && text.front() == '\\' && has("\\\"`$", text.substr(1, 1))) text.remove_prefix(1);
        value += text.front();
        text.remove_prefix(1);
    }
    return value;
}

/// From lines of `export NAME="VALUE"` and `export NAME="${NAME:-"VALUE"}"`. Nothing if there is any other.
std::optional<Environment> exported_in(std::string_view script) {
    Environment environment;
    if (!take_prefix(script, "#!/bin/sh\n")) return std::nullopt;
    while (take_prefix(script, "export ")) {
        const std::string name(before(script, "="));
        if (!is_variable_name(name) || !take_prefix(script, name + "=\"")) return std::nullopt;
        const bool is_default = take_prefix(script, "${" + name + ":-\"");
        const std::optional<std::string> value = take_quoted(script);
        if (!value || !take_prefix(script, is_default ? "}\"\n" : "\n")) return std::nullopt;
        environment.set(name, *value);
    }
    return trim(script).empty() ? std::optional(environment) : std::nullopt;
}

/// Takes the line `NAME='"WORD" "WORD"'`.
std::optional<Strings> take_command(std::string_view& script, const std::string& name) {
    if (!take_prefix(script, name + "='")) return std::nullopt;
    std::string line;
    for (bool goes_on = true; goes_on;) {
        const std::string_view part = before(script, "'");
        script.remove_prefix(part.size());
        goes_on = take_prefix(script, R"('"'"')");
        line.append(part).append(goes_on ? "'" : "");
    }
    if (!take_prefix(script, "'\n")) return std::nullopt;
    Strings command;
    for (std::string_view rest = line; !rest.empty(); take_prefix(rest, " ")) {
        const std::optional<std::string> word = take_prefix(rest, "\"") ? take_quoted(rest) : std::nullopt;
        if (!word) return std::nullopt;
        command.push_back(*word);
    }
    return command;
}

/// Whether the rest of a converted runscript still does no more than to join those commands and run them.
bool only_runs_them(std::string_view script) {
    constexpr std::string_view last_step = R"(eval "set ${SINGULARITY_OCI_RUN}")";
    static const Strings statements{"",
                                    ":",
                                    "#*",
                                    "if \\[ *\\]; then",
                                    "else",
                                    "fi",
                                    "for arg in *",
                                    "done",
                                    "set -- *",
                                    "CMDLINE_ARGS=*",
                                    "SINGULARITY_OCI_RUN=*",
                                    "exec \"$@\"",
                                    std::string(last_step)};
    // The branch for `--no-eval` repeats the words, which may hold line ends.
    constexpr std::string_view branch_start = "\nif [ -n \"$SINGULARITY_NO_EVAL\" ]; then\n";
    const std::string usual =
        std::string(before(script, branch_start)).append("\n").append(after(after(script, branch_start), "\nfi\n"));
    const auto is_generated = [](std::string_view line) { return matches_any(statements, trim(line)); };
    return has(usual, last_step) && std::ranges::all_of(lines(usual), is_generated);
}

void take_runscript(Image& image, std::string_view script) {
    take_prefix(script, "#!/bin/sh\n");
    const std::optional<Strings> entrypoint = take_command(script, "OCI_ENTRYPOINT");
    const std::optional<Strings> command = take_command(script, "OCI_CMD");
    if (entrypoint && command && only_runs_them(script)) {
        image.entrypoint = *entrypoint;
        image.command = *command;
    } else if (image.tree.is_executable(runscript) && !has(script, "There is no runscript defined")) {
        image.entrypoint = {runscript};
    }
}

}  // namespace

const Strings& converted_scripts() {
    static const Strings paths{runscript, converted_variables};
    return paths;
}

void configure_from_scripts(Image& image, const std::map<std::string, std::string>& texts) {
    const auto text_of = [&](const char* path) { return texts.contains(path) ? texts.at(path) : ""; };
    image.has_config = true;
    image.scripts.emplace();
    take_runscript(image, text_of(runscript));
    if (image.is_running()) return;
    image.scripts->pending = image.tree.glob("/.singularity.d/env/*.sh");
    if (const std::optional<Environment> converted = exported_in(text_of(converted_variables))) {
        image.environment = *converted;
        std::erase(image.scripts->pending, converted_variables);
    }
}

}  // namespace imgcheck
