// Simple commands: assignments, redirections, and the choice between a function, a builtin and a program.
#include <utility>

#include "shell/shell.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

std::string Shell::referent(const std::string& name) const {
    const auto found = state_.variables.find(name);
    return found == state_.variables.end() || found->second.refers_to.empty() ? name : found->second.refers_to;
}

void Shell::store(const std::string& name, Strings items) {
    ShellVariable& variable = state_.variables[name];
    for (std::string& item : items) {
        if (item.size() > shell_limits::value_size) item = unknown_text;
        context_.spend(1 + item.size() / 64);
    }
    const std::string old = state_.get(name);
    const bool stays_unclear = !is_known(old) && !items.empty() && !is_known(items.front());
    if (!variable.items.empty() && is_spelled_out(old) && old != guess_mark) variable.fallback = without_guess(old);
    // Adding known text to a guess leaves the same entries in doubt.
    const bool extends_guess = is_guess(old) && items.size() == 1 && is_known(replace_all(items.front(), old, ""));
    if (!extends_guess) variable.uncertain_entries.reset();
    if (items != variable.items && !stays_unclear) variable.set_by = script_title(settings_.script);
    variable.items = std::move(items);
    variable.is_exported = variable.is_exported || state_.options.contains("allexport");
    variable.serial = ++context_.serial;
}

void Shell::assign(const std::string& name, std::string value, bool exports) {
    Strings items = state_.variables[name].items;
    items.resize(std::max<std::size_t>(items.size(), 1));
    items.front() = std::move(value);
    store(name, std::move(items));
    if (exports) state_.variables[name].is_exported = true;
}

void Shell::apply(const ShellAssignment& assignment) {
    const std::string name = referent(assignment.name);
    Strings items =
        assignment.is_array ? expand_fields(assignment.values) : Strings{expand_text(assignment.values.front(), true)};
    const std::optional<std::int64_t> index =
        assignment.index.empty() ? 0 : calculate(expand_text(assignment.index[0]));
    const ShellVariable& variable = state_.variables[name];
    Strings all = assignment.is_array && !assignment.appends ? Strings() : variable.items;
    if (variable.is_table || !index || *index < 0 || std::cmp_greater(*index, all.size())) {
        all = {std::string(unknown_text).append(guess_mark)};
    } else if (assignment.is_array) {
        append(all, items);
    } else {
        const auto at = static_cast<std::size_t>(*index);
        all.resize(std::max(all.size(), at + 1));
        all[at] = (assignment.appends ? all[at] : "") + items.front();
    }
    store(name, std::move(all));
}

std::string Shell::redirect(const Redirection& redirection) {
    const std::string& operation = redirection.operation;
    const std::string target = expand_text(redirection.target);
    if (operation.starts_with('{')) assign(std::string(before(operation.substr(1), "}")), std::string(hidden_text));
    if (operation == "<<<") {
        input_ = target + "\n";
    } else if (operation == "<") {
        input_ = unknown_text;
    } else if (has(operation, ">")) {
        if (matches("[>&1<]*", operation)) settings_.is_captured = false;
        // A name that is wholly computed is that of a log or a temporary file.
        if (operation.ends_with('&') || base_name(without_guess(target)) == unknown_text) return {};
        if (is_spelled_out(target)) context_.written.insert(absolute_path(state_, target));
        context_.note_writing(settings_.script, "a redirection", {possible_path(state_, target)});
        if (is_known(target + state_.directory)) return absolute_path(state_, target);
    }
    return {};
}

void Shell::run_simple(const ShellCommand& command) {
    Strings fields = expand_fields(command.words);
    if (fields.empty()) {
        const bool substitutes = std::ranges::any_of(command.assignments, [](const ShellAssignment& one) {
            return !one.values.empty() &&
                   std::ranges::count(one.values[0], WordPart::Kind::command, &WordPart::kind) > 0;
        });
        for (const ShellAssignment& assignment : command.assignments) apply(assignment);
        if (!substitutes) state_.status = {};
        if (substitutes) state_.status.causes = {vital_to_substitution_, vital_to_substitution_};
        return;
    }
    // Assignments before a command hold for that command only.
    ShellVariables outer;
    for (const ShellAssignment& assignment : command.assignments) {
        outer.try_emplace(assignment.name, state_.variables[assignment.name]);
        apply(assignment);
        state_.variables[assignment.name].is_exported = true;
    }
    dispatch(std::move(fields), command, true);
    for (auto& [name, variable] : outer) state_.variables[name] = std::move(variable);
}

void Shell::dispatch(Strings command, const ShellCommand& syntax, bool sees_functions) {
    const ShellDepth depth(context_);
    // `$SUDO ls`, where the variable is probably empty.
    const bool is_doubtful = !command.empty() && is_guess(command.front());
    const auto first = std::ranges::find_if(command, [](const std::string& word) { return word != guess_mark; });
    command.erase(command.begin(), first);
    if (command.empty()) return;
    command.front() = without_guess(command.front());
    ShellState without = is_doubtful ? copy_state() : ShellState();
    const std::string name = command.front();
    ExitStatus earlier = std::exchange(state_.status, {});
    if (context_.emulate(*this, command)) return merge_into(state_, std::move(without));
    state_.status = std::move(earlier);
    if (sees_functions && state_.aliases.contains(name) && state_.options.contains("expand_aliases")) {
        call_alias(command);
    } else if (sees_functions && state_.functions.contains(name)) {
        call_function(command);
    } else if (!run_builtin(command, syntax)) {
        if (is_evaluating_ && has(name, unknown_text)) {
            mark_all_unclear();
        } else {
            run_program(std::move(command), false);
        }
    }
    merge_into(state_, std::move(without));
}

void Shell::call_function(const Strings& command) {
    const std::shared_ptr<const ShellCommand> body = state_.functions.at(command.front());
    Strings outer_arguments = std::exchange(state_.arguments, {command.begin() + 1, command.end()});
    state_.hidden.emplace_back();
    run_until_return(*body);
    if (!state_.is_live) return;
    for (auto& [name, variable] : state_.hidden.back()) state_.variables[name] = std::move(variable);
    state_.hidden.pop_back();
    state_.arguments = std::move(outer_arguments);
}

void Shell::call_alias(const Strings& command) {
    // It does not apply within itself, as in `alias python='python -u'`.
    auto alias = state_.aliases.extract(command.front());
    Strings outer_arguments = std::exchange(state_.arguments, {command.begin() + 1, command.end()});
    run_text(without_guess(alias.mapped()) + R"( "$@")");
    state_.arguments = std::move(outer_arguments);
    state_.aliases.insert(std::move(alias));
}

void Shell::run_program(Strings command, bool replaces_shell) {
    ProgramCall call{std::move(command),
                     {{}, state_.directory, state_.user, state_.unclear_script},
                     input_,
                     settings_.script,
                     replaces_shell && !is_subshell_,
                     feeds_word_};
    context_.spend(state_.weight() / 4);
    for (const auto& [name, variable] : state_.variables) {
        if (variable.is_exported) call.process.variables.emplace_hint(call.process.variables.end(), name, variable);
    }
    call.process.exported_functions = state_.exported_functions;
    for (const std::string& name : state_.exported_functions) {
        if (state_.functions.contains(name)) call.process.functions[name] = state_.functions.at(name);
    }
    adopt(context_.run_program(std::move(call)));
    if (replaces_shell) exit(false);
}

}  // namespace imgcheck
