#include "start/supervisor.hpp"

#include "shell/kept_words.hpp"
#include "shell/script_text.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

struct IniSection {
    std::string title;
    std::map<std::string, std::string> values;
};

/// As Python's configparser reads it: an indented line goes on with the value before it.
std::vector<IniSection> ini_sections(std::string_view text) {
    std::vector<IniSection> sections;
    std::string* value = nullptr;
    std::size_t indent = 0;
    for (const std::string_view whole : lines(text)) {
        const std::string_view line = trim(before(before(before(whole, " ;"), "\t;"), " #"));
        if (line.empty() || line.starts_with(';') || line.starts_with('#')) continue;
        const std::size_t own_indent = whole.find_first_not_of(" \t");
        if (value && own_indent > indent) {
            value->append(" ").append(line);
        } else if (line.starts_with('[')) {
            sections.push_back({std::string(before(line.substr(1), "]"))});
            value = nullptr;
        } else if (const std::size_t mark = line.find_first_of("=:");
                   mark != std::string_view::npos && !sections.empty()) {
            value = &(sections.back().values[lowercase(trim(line.substr(0, mark)))] = trim(line.substr(mark + 1)));
            indent = own_indent;
        }
    }
    return sections;
}

/// One shell word, with `%(ENV_NAME)s` and its like as expansions.
std::string supervisor_word(std::string_view text) {
    std::string word;
    while (!text.empty()) {
        const std::string_view plain = before(text, "%(");
        if (!plain.empty()) word += shell_quote(replace_all(plain, "%%", "%"));
        if (plain.size() == text.size()) break;
        const std::string_view name = before(text.substr(plain.size() + 2), ")");
        if (name == "here") {
            word += fmt::format("\"${}\"", supervisor_folder_variable);
        } else if (name.starts_with("ENV_") && is_variable_name(name.substr(4))) {
            word += fmt::format("\"${{{}?}}\"", name.substr(4));
        } else {
            word += unknown_text;
        }
        text = after(text.substr(plain.size()), ")");
        text.remove_prefix(std::min(text.find_first_of("sd"), text.size() - 1) + 1);
    }
    return word.empty() ? "''" : word;
}

/// `A="1",B=2`. A comma within quotes is a part of the value.
std::string supervisor_exports(std::string list) {
    char quote = 0;
    for (char& c : list) {
        if (c == ',' && quote == 0) c = ' ';
        if ((c == '"' || c == '\'') && (quote == 0 || quote == c)) quote = quote == 0 ? c : '\0';
    }
    std::string script;
    for (const std::string& pair : split_command(list).value_or(Strings())) {
        if (!is_variable_name(before(pair, "="))) continue;
        script += fmt::format("export {}={}\n", before(pair, "="), supervisor_word(after(pair, "=")));
    }
    return script;
}

std::string program_script(IniSection& section) {
    std::string script;
    Strings command = split_command(section.values["command"]).value_or(Strings{std::string(unknown_text)});
    for (std::string& word : command) word = supervisor_word(word);
    if (section.values.contains("directory")) script = "cd " + supervisor_word(section.values["directory"]) + "\n";
    return script + supervisor_exports(section.values["environment"]) + "exec " + join(command, " ");
}

Json kept_settings(const ShellContext& context, const std::string& path, SupervisorSettings& settings) {
    const bool is_kept = matches_any({"*.conf", "*.ini"}, context.tree.real_path(path));
    if (!is_kept || context.may_differ(path)) settings.is_whole = false;
    Json kept = Json::try_parse(context.tree.text(path)).value_or(Json());
    for (const Json& program : kept["programs"].items()) {
        settings.programs.push_back(
            {program["name"].text(), program["user"].text(), program["script"].text(), dir_name(path)});
    }
    return kept;
}

}  // namespace

std::string reduce_supervisor_file(std::string_view bytes, const Strings& variables) {
    if (!has(bytes, "[program:") && !has(bytes, "[supervisord]")) return {};
    Json kept = Json::Object{{"programs", Json::Array()}};
    for (IniSection& section : ini_sections(bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes)) {
        const bool starts = !is_one_of(lowercase(section.values["autostart"]), {"false", "no", "off", "0"});
        if (section.title == "include") {
            kept.at("include") = kept_text(replace_all(section.values["files"], "%(here)s", "."), Need::spelling, {});
        } else if (section.title == "supervisord") {
            kept.at("variables") = reduce_shell_script(supervisor_exports(section.values["environment"]), variables);
        } else if (section.title.starts_with("program:") && starts) {
            std::string script = program_script(section);
            if (has(section.values["autostart"], "%(")) {
                script = fmt::format("if [ -n {} ]; then {}; fi", unknown_text, script);
            }
            const std::string name = kept_text(after(section.title, ":"), Need::spelling, {});
            kept.at("programs")
                .push(Json::Object{{"name", is_known(name) ? name : "…"},
                                   {"user", kept_text(section.values["user"], Need::argument, {})},
                                   {"script", reduce_shell_script(script, variables)}});
        }
    }
    return kept.compact();
}

SupervisorSettings read_supervisor_settings(ShellContext& context, const std::string& path) {
    SupervisorSettings settings;
    const Json own = kept_settings(context, path, settings);
    settings.variables = own["variables"].text();
    for (const std::string& entry : words(own["include"].text())) {
        const std::string pattern = fold_path(join_path(dir_name(path), entry));
        const auto lies_there = [&](const std::string& file) { return matches(pattern, file); };
        if (!is_known(pattern) || context.may_differ(dir_name(pattern)) ||
            std::ranges::any_of(context.written, lies_there)) {
            settings.is_whole = false;
        }
        for (const std::string& file : context.glob(pattern)) {
            if (file != path) kept_settings(context, file, settings);
        }
    }
    return settings;
}

}  // namespace imgcheck
