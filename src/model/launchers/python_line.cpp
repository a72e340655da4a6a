#include "launchers/python_line.hpp"

#include "support/path.hpp"

namespace imgcheck {

bool is_python_name(std::string_view name) { return matches_any({"python", "python[0-9]*", "pypy*"}, name); }

PythonLine PythonLine::parse(const Strings& command) {
    PythonLine line;
    std::size_t at = 1;
    for (; at < command.size() && command[at].size() > 1 && command[at][0] == '-' && line.entry == Entry::prompt;
         ++at) {
        const std::string& word = command[at];
        if (word == "--") {
            ++at;
            break;
        }
        if (word.starts_with("--")) {
            if (word == "--check-hash-based-pycs") ++at;
            if (word == "--version" || word.starts_with("--help")) line.flags += 'V';
            continue;
        }
        const std::size_t with_value = word.find_first_of("cmWX");
        line.flags += word.substr(0, with_value);
        if (with_value == std::string::npos) continue;
        std::string value = word.substr(with_value + 1);
        if (value.empty() && ++at < command.size()) value = command[at];
        if (word[with_value] == 'W' || word[with_value] == 'X') continue;
        line.entry = word[with_value] == 'c' ? Entry::code : Entry::module;
        line.target = std::move(value);
    }
    if (line.entry == Entry::prompt && at < command.size() && command[at] != "-") {
        line.entry = Entry::file;
        line.target = command[at++];
    }
    for (; at < command.size(); ++at) line.arguments.push_back(command[at]);
    return line;
}

Strings tool_words(const Strings& command) {
    Strings tool = command;
    if (is_python_name(base_name(command.front()))) {
        const PythonLine line = PythonLine::parse(command);
        tool = line.arguments;
        tool.insert(tool.begin(), line.entry == PythonLine::Entry::code ? "" : line.target);
    }
    if (!tool.front().empty()) tool.front() = base_name(tool.front());
    return tool;
}

}  // namespace imgcheck
