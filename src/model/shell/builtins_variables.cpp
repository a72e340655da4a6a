// The shell's own commands for variables, arguments and options.
#include "shell/printed_text.hpp"
#include "shell/shell.hpp"
#include "support/lists.hpp"

namespace imgcheck {

bool Shell::run_variable_builtin(const Strings& command, const ShellCommand& syntax) {
    const std::string& name = command.front();
    const Strings rest(command.begin() + 1, command.end());
    if (is_declaration_command(name)) {
        declare(command, syntax.declarations);
    } else if (name == "unset") {
        unset(rest);
    } else if (name == "set") {
        Strings arguments = set_options(rest);
        if (!arguments.empty() || contains(rest, "--")) state_.arguments = std::move(arguments);
    } else if (name == "shopt") {
        for (const std::string& option : rest) {
            const bool is_modelled =
                is_one_of(option, {"nullglob", "inherit_errexit", "nocasematch", "expand_aliases"});
            if (contains(rest, "-s") && is_modelled) state_.options.insert(option);
            if (contains(rest, "-u")) state_.options.erase(option);
        }
        if (!contains(rest, "-s") && !contains(rest, "-u")) state_.status.code.reset();
    } else if (name == "shift") {
        shift(rest);
    } else if (name == "getopts") {
        get_option(rest);
    } else if (name == "let") {
        for (const std::string& expression : rest) {
            state_.status = ExitStatus::of(test_arithmetic(word_of(expression, true)));
        }
    } else if (name == "printf" && rest.size() > 2 && rest.front() == "-v") {
        Strings plain = command;
        plain.erase(plain.begin() + 1, plain.begin() + 3);
        assign(rest[1], printed_text(plain, false));
    } else if (is_one_of(name, {"read", "mapfile", "readarray"})) {
        const std::string value = derived_from(input_.value_or(std::string(unknown_text))).append(guess_mark);
        for (const std::string& variable : rest) {
            if (is_variable_name(variable)) store(variable, {value});
        }
        state_.status = {std::nullopt, true};
    } else {
        return false;
    }
    return true;
}

void Shell::declare(const Strings& command, const std::vector<ShellAssignment>& declarations) {
    std::string flags;
    std::vector<ShellAssignment> all;
    Strings names;
    for (const std::string& word : std::span(command).subspan(1)) {
        const std::string name = without_guess(before(word, "="));
        if (word.starts_with('-')) flags += word;
        if (has(name, unknown_text)) mark_all_unclear();  // export $(tool)
        // `export $(cat .env)`, where the file names no variable that steers loading.
        if (has(name, hidden_text) && !is_evaluating_ && state_.unclear_script.empty()) {
            state_.unclear_script = script_title(settings_.script);
        }
        if (!is_variable_name(name)) continue;
        names.push_back(name);
        const std::string value = std::string(is_guess(before(word, "=")) ? guess_mark : "").append(after(word, "="));
        if (has(word, "=")) all.push_back({.name = name, .values = {word_of(value, true)}});
    }
    if (has(flags, "f") && (command.front() == "export" || has(flags, "x"))) {
        return state_.exported_functions.insert(command.begin() + 1, command.end());
    }
    if (has(flags, "f") || has(flags, "F") || has(flags, "p")) {
        state_.status =
            ExitStatus::of(has(flags, "p") ? Answer::maybe : answer_of(state_.functions.contains(command.back())));
        return;
    }
    // All the values are worked out before any is assigned.
    for (const ShellAssignment& one : declarations) {
        names.push_back(one.name);
        all.push_back(one);
        if (!one.is_array) all.back().values = {word_of(expand_text(one.values.front(), true), true)};
    }
    const bool is_export = command.front() == "export";
    const bool is_local = !state_.hidden.empty() && !is_export && command.front() != "readonly" && !has(flags, "g");
    for (const std::string& name : names) {
        ShellVariable& variable = state_.variables[name];
        const bool is_new = is_local && state_.hidden.back().try_emplace(name, variable).second;
        if (is_new && !settings_.is_dash && std::ranges::count(all, name, &ShellAssignment::name) == 0) {
            variable.items.clear();
        }
        if (has(flags, "A")) variable.is_table = true;
        if (is_export || has(flags, "x")) variable.is_exported = !has(flags, "n");
    }
    for (const ShellAssignment& one : all) has(flags, "n") && !is_export ? declare_reference(one) : apply(one);
    state_.status = {};
}

void Shell::declare_reference(const ShellAssignment& declaration) {
    const std::string word = declaration.values.empty() ? "" : expand_text(declaration.values.front());
    const auto* known = find_first(state_.variables, [&](const auto& one) { return may_spell(word, one.first); });
    const std::string target = known ? known->first : word;
    ShellVariable& variable = state_.variables[declaration.name];
    if (is_variable_name(target)) {
        variable.refers_to = referent(target);
    } else {
        variable.is_table = true;
        mark_all_unclear();
    }
}

void Shell::unset(const Strings& arguments) {
    for (const std::string& word : arguments) {
        const std::string name = without_guess(word);
        if (contains(arguments, "-f")) {
            state_.functions.erase(name);
        } else if (is_guess(word) && state_.variables.contains(name)) {
            assign(name, std::string(guess_mark) + state_.get(name));
        } else if (state_.variables.contains(name)) {
            store(name, {});
            ShellVariable& variable = state_.variables[name];
            variable = {.set_by = variable.set_by, .serial = variable.serial};
        }
    }
}

Strings Shell::set_options(const Strings& arguments) {
    static const std::map<char, std::string> by_letter{{'e', "errexit"}, {'a', "allexport"}, {'f', "noglob"},
                                                       {'u', "nounset"}, {'E', "errtrace"},  {'T', "functrace"}};
    auto word = arguments.begin();
    for (; word != arguments.end() && (word->starts_with('-') || word->starts_with('+')); ++word) {
        if (*word == "--" || *word == "-") return {word + 1, arguments.end()};
        const std::string letters = word->starts_with("--") ? "" : *word;
        for (const char letter : letters) {
            std::string option = by_letter.contains(letter) ? by_letter.at(letter) : "";
            if ((letter == 'o' || letter == 'O') && word + 1 != arguments.end()) option = *++word;
            const bool lacks_pipefail = option == "pipefail" && !settings_.has_pipefail;
            if (lacks_pipefail || (settings_.is_dash && is_one_of(option, {"errtrace", "functrace"}))) {
                die({ScriptFault::Kind::bash_only, "the option `" + option + "`"});
            }
            if (!is_one_of(option, {"errexit", "allexport", "noglob", "nounset", "pipefail", "nullglob"})) continue;
            if (letters.front() == '-') state_.options.insert(option);
            if (letters.front() == '+') state_.options.erase(option);
        }
    }
    return {word, arguments.end()};
}

void Shell::shift(const Strings& arguments) {
    Strings& all = state_.arguments;
    context_.spend(all.size());
    const std::optional<std::uint64_t> count = arguments.empty() ? 1 : parse_number(arguments.front());
    if (count && *count > all.size()) {
        state_.status = {1};
        return;
    }
    // What may be any number of words is still there after one has gone.
    const auto end = all.begin() + static_cast<std::ptrdiff_t>(count.value_or(0));
    const bool is_sure = count && std::none_of(all.begin(), end, is_guess);
    all.erase(all.begin(), end);
    for (std::string& argument : all) {
        if (!is_sure && !is_guess(argument)) argument.insert(0, guess_mark);
    }
}

void Shell::get_option(const Strings& arguments) {
    if (arguments.size() < 2) return;
    const Strings& given = state_.arguments;
    const std::string position = state_.get("OPTIND");
    const std::size_t at = parse_number(position.empty() ? "1" : position).value_or(0);
    const std::string word = at >= 1 && at <= given.size() ? given[at - 1] : "";
    const bool is_option = word.size() > 1 && word.starts_with('-') && word != "--";
    const bool takes_value = is_option && has(arguments[0], word.substr(1, 1) + ":");
    if (at == 0 || arguments.size() > 2 || !is_known(word + arguments[0]) ||
        (is_option && word.size() > 2 && !takes_value)) {
        for (const char* name : {"OPTIND", "OPTARG", arguments[1].c_str()}) assign(name, std::string(unknown_text));
        state_.status.code.reset();
        return;
    }
    const bool takes_next = takes_value && word.size() == 2 && at < given.size();
    if (takes_value) assign("OPTARG", takes_next ? given[at] : word.substr(2));
    assign(arguments[1], is_option && has(arguments[0], word.substr(1, 1)) ? word.substr(1, 1) : "?");
    assign("OPTIND", std::to_string(at + (is_option || word == "--" ? 1 : 0) + (takes_next ? 1 : 0)));
    state_.status = ExitStatus::of(answer_of(is_option));
}

}  // namespace imgcheck
