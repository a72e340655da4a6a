#include "preview/steps.hpp"

#include <ranges>

#include "shell/syntax.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

std::string here_string(const Heredoc& document) {
    const std::string_view body = std::string_view(document.body).substr(0, document.body.rfind('\n'));
    return "<<< " + (document.expands ? "\"" + replace_all(body, "\"", "\\\"") + "\"" : shell_quote(body)) + " ";
}

}  // namespace

std::vector<Heredoc> heredocs_of(const Instruction& instruction) {
    const std::string& text = instruction.arguments;
    std::vector<Heredoc> documents;
    for (std::size_t at = text.find("<<"); at != std::string::npos && documents.size() < instruction.heredocs.size();) {
        const std::size_t name = std::min(text.find_first_not_of("<- \t", at), text.size());
        const std::size_t end = std::min(text.find_first_of(" \t", name), text.size());
        const std::string word = text.substr(name, end - name);
        if (text.compare(at, 3, "<<<") != 0) {
            documents.push_back({std::string(trim(word, "\"'")),
                                 replace_all(instruction.heredocs[documents.size()], "\r\n", "\n"),
                                 word.find_first_of("\"'") == std::string::npos, at, end});
        }
        at = text.find("<<", end);
    }
    return documents;
}

std::string script_of(const Instruction& run) {
    if (const std::optional<Strings> exec = run.exec_form()) return quoted_words(*exec);
    std::string script = run.arguments;
    std::vector<Heredoc> documents = heredocs_of(run);
    if (documents.size() == 1 && documents[0].begin == 0 && trim(script.substr(documents[0].end)).empty()) {
        const std::string& body = documents[0].body;
        const Strings line = words(body.starts_with("#!") ? before(after(body, "#!"), "\n") : "sh");
        const auto is_shell = [](const std::string& word) { return is_shell_name(base_name(word)); };
        if (std::ranges::any_of(line, is_shell)) return body;
        documents[0].expands = false;
        return join(line, " ") + " " + here_string(documents[0]);
    }
    for (const Heredoc& one : std::views::reverse(documents)) {
        script.replace(one.begin, one.end - one.begin, here_string(one));
    }
    return script;
}

Process process_at(const Evaluation& evaluation, std::size_t position, const Strings& inherited) {
    Strings names = evaluation.names();
    append(names, inherited);
    Process process;
    for (const std::string& name : names) {
        if (const std::optional<std::string> value = evaluation.seen_at(position, name)) {
            process.variables[name] = {{*value}, true};
        }
    }
    return process;
}

}  // namespace imgcheck
