#include "preview/command_words.hpp"

#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

CommandWords::CommandWords(const Strings& arguments, std::string_view valued) {
    const Strings takes_value = words(valued);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::string& word = arguments[i];
        const auto next = [&] { return ++i < arguments.size() ? arguments[i] : ""; };
        if (word == "--") {
            append(operands, words_after(arguments, i + 1));
            return;
        }
        if (word.starts_with("--")) {
            options.emplace_back(before(word, "="),
                                 contains(takes_value, word) ? next() : std::string(after(word, "=")));
        } else if (word.starts_with('-') && word.size() > 1) {
            for (std::size_t at = 1; at < word.size(); ++at) {
                options.emplace_back(std::string{'-', word[at]}, "");
                if (!contains(takes_value, options.back().first)) continue;
                options.back().second = at + 1 < word.size() ? word.substr(at + 1) : next();
                break;
            }
        } else {
            operands.push_back(word);
        }
    }
}

Strings CommandWords::all(std::string_view names) const {
    const Strings spellings = words(names);
    Strings values;
    for (const auto& [name, value] : options) {
        if (contains(spellings, name)) values.push_back(value);
    }
    return values;
}

std::string CommandWords::last(std::string_view names, const std::string& fallback) const {
    return has(names) ? all(names).back() : fallback;
}

std::string CommandWords::other_than(std::string_view names) const {
    const Strings known = words(names);
    const auto* other = find_first(options, [&](const auto& option) { return !contains(known, option.first); });
    return other ? other->first : "";
}

// GCC 12 sees uninitialised members in the same written as one aggregate.
CallOutcome outcome_with(std::optional<int> code, std::string_view output) {
    CallOutcome outcome;
    outcome.status.code = code;
    outcome.status.is_expected = !code;
    outcome.output = output;
    return outcome;
}

Strings words_after(const Strings& arguments, std::size_t count) {
    return {arguments.begin() + static_cast<std::ptrdiff_t>(std::min(count, arguments.size())), arguments.end()};
}

Strings split_off_command(Strings& arguments, std::string_view valued) {
    for (std::size_t count = 1; count <= arguments.size(); ++count) {
        const Strings start(arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(count));
        const Strings operands = CommandWords(start, valued).operands;
        if (operands.size() < 2) continue;
        if (operands.front() != "run") break;
        Strings command = words_after(arguments, count - 1);
        arguments.resize(count - 1);
        return command;
    }
    return {};
}

void unwrap(ProgramCall& call) {
    Strings& line = call.arguments;
    while (line.size() > 1 && is_one_of(base_name(line.front()), {"sudo", "env", "time", "nice", "eatmydata"})) {
        std::size_t skipped = 1;
        for (; skipped + 1 < line.size(); ++skipped) {
            const std::string& word = line[skipped];
            if (has(word, "=") && is_variable_name(before(word, "="))) {
                call.process.variables[std::string(before(word, "="))] = {{std::string(after(word, "="))}, true};
            } else if (!is_one_of(word, {"-E", "-H", "-p", "--"})) {
                break;
            }
        }
        if (line[skipped].starts_with('-')) return;
        if (base_name(line.front()) == "sudo") call.process.user = {};
        line = words_after(line, skipped);
    }
}

CommandWords system_manager_words(const Strings& arguments) {
    return {words_after(arguments, 1), "-o --option -t --target-release -c --config-file"};
}

Strings system_packages_in(const Strings& arguments) {
    if (!is_one_of(base_name(arguments.front()), {"apt-get", "apt", "dnf", "microdnf", "yum", "tdnf", "zypper"})) {
        return {};
    }
    const Strings operands = system_manager_words(arguments).operands;
    if (operands.empty() || operands.front() != "install") return {};
    Strings names = words_after(operands, 1);
    for (std::string& name : names) name = std::string(before(name, "="));
    return names;
}

}  // namespace imgcheck
