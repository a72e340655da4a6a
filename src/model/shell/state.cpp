#include "shell/state.hpp"

#include "support/lists.hpp"

namespace imgcheck {
namespace {

Strings guess_items(Strings chosen, const Strings& other) {
    if (chosen == other) return chosen;
    // A lone mark is an item that is probably not there.
    chosen.resize(std::max(chosen.size(), other.size()), std::string(guess_mark));
    for (std::size_t i = 0; i < chosen.size(); ++i) {
        chosen[i] = guess_between(chosen[i], i < other.size() ? other[i] : std::string(unknown_text));
    }
    return chosen;
}

void merge_variable(ShellVariable& variable, ShellVariable other, bool is_cautious) {
    if (variable == other) return;
    std::optional<Strings> uncertain = entries_in_doubt(variable, other);
    if (is_cautious == (variable.serial > other.serial)) std::swap(variable, other);
    variable.items = guess_items(std::move(variable.items), other.items);
    variable.uncertain_entries = std::move(uncertain);
    variable.is_exported = variable.is_exported || other.is_exported;
    if (other.serial > variable.serial || variable.set_by.empty()) variable.set_by = other.set_by;
}

void merge_variables(ShellVariables& variables, ShellVariables others, const Strings& cautious) {
    for (const auto& [name, variable] : others) variables.try_emplace(name);
    for (auto& [name, variable] : variables) {
        ShellVariable& other = others[name];
        if (variable != other) merge_variable(variable, std::move(other), matches_any(cautious, name));
    }
}

std::optional<std::string> likeliest_value(const std::string& name, const ShellVariable& variable) {
    if (variable.items.empty() || variable.items.front() == guess_mark) return std::nullopt;
    std::string value = without_guess(variable.items.front());
    if (is_spelled_out(value)) return value;
    Strings entries = is_path_list(name) || name == "LD_PRELOAD" ? words(value, ":") : Strings();
    std::erase_if(entries, [](const std::string& entry) { return !is_spelled_out(entry); });
    return entries.empty() ? variable.fallback : join(entries, ":");
}

}  // namespace

std::optional<Strings> entries_in_doubt(const ShellVariable& one, const ShellVariable& other) {
    constexpr std::size_t most_entries = 64;
    Strings doubted;
    std::vector<Strings> lists;
    for (const ShellVariable* variable : {&one, &other}) {
        const std::string value = variable->items.empty() ? "" : variable->items.front();
        if (!is_spelled_out(value) || (is_guess(value) && !variable->uncertain_entries)) return std::nullopt;
        if (static_cast<std::size_t>(std::ranges::count(value, ':')) > most_entries) return std::nullopt;
        append(doubted, variable->uncertain_entries.value_or(Strings()));
        lists.push_back(words(without_guess(value), ":"));
    }
    for (int end = 0; end < 2; ++end) {
        while (!lists[0].empty() && !lists[1].empty() && lists[0].back() == lists[1].back()) {
            for (Strings& list : lists) list.pop_back();
        }
        for (Strings& list : lists) std::ranges::reverse(list);
    }
    for (const Strings& list : lists) append(doubted, list);
    std::ranges::sort(doubted);
    doubted.erase(std::ranges::unique(doubted).begin(), doubted.end());
    const auto is_absolute = [](const std::string& entry) { return entry.starts_with('/'); };
    const bool is_of_directories = !doubted.empty() && std::ranges::all_of(doubted, is_absolute);
    return is_of_directories && doubted.size() <= most_entries ? std::optional(doubted) : std::nullopt;
}

std::string Process::get(const std::string& name) const {
    const auto found = variables.find(name);
    return found == variables.end() || found->second.items.empty() ? "" : found->second.items.front();
}

Environment Process::environment() const {
    Environment result;
    for (const auto& [name, variable] : variables) {
        const std::optional<std::string> value = variable.is_exported ? likeliest_value(name, variable) : std::nullopt;
        if (value) result.set(name, *value);
    }
    return result;
}

void Trace::add(const Trace& other) {
    reached.insert(other.reached.begin(), other.reached.end());
    vital.insert(other.vital.begin(), other.vital.end());
}

void Trace::excuse(const Trace& other) {
    std::erase_if(reached, [&](int event) { return other.reached.contains(event) && !vital.contains(event); });
}

void Trace::keep_common(const Trace& other) {
    std::erase_if(reached, [&](int event) { return !other.reached.contains(event); });
    std::erase_if(vital, [&](int event) { return !other.vital.contains(event); });
}

ExitStatus ExitStatus::of(Answer answer) {
    return {answer == Answer::maybe ? std::nullopt : std::optional(answer == Answer::yes ? 0 : 1)};
}

std::size_t ShellState::weight() const {
    constexpr std::size_t bytes_per_unit = 64;
    std::size_t total = 1 + functions.size() + aliases.size() + output.size() / bytes_per_unit + trace.reached.size() +
                        status.causes.reached.size() + jobs.reached.size();
    const auto add_items = [&](const Strings& items) {
        for (const std::string& item : items) total += 1 + item.size() / bytes_per_unit;
    };
    const auto add_variables = [&](const ShellVariables& some) {
        for (const auto& [name, variable] : some) {
            total += 1 + (name.size() + (variable.fallback ? variable.fallback->size() : 0)) / bytes_per_unit;
            add_items(variable.items);
        }
    };
    add_items(arguments);
    add_variables(variables);
    for (const ShellVariables& some : hidden) add_variables(some);
    return total;
}

void merge_states(ShellState& state, ShellState other, const Strings& cautious) {
    if (!other.is_live) return;
    if (!state.is_live) {
        state = std::move(other);
        return;
    }
    for (std::size_t i = 0; i < std::min(state.hidden.size(), other.hidden.size()); ++i) {
        // On a way where a variable is not local, it keeps its value after the function.
        for (const auto& [name, variable] : state.hidden[i]) other.hidden[i].try_emplace(name, other.variables[name]);
        for (const auto& [name, variable] : other.hidden[i]) state.hidden[i].try_emplace(name, state.variables[name]);
        merge_variables(state.hidden[i], std::move(other.hidden[i]), cautious);
    }
    merge_variables(state.variables, std::move(other.variables), cautious);
    state.directory = guess_between(state.directory, other.directory);
    state.user.is_known = state.user == other.user && state.user.is_known;
    if (state.unclear_script.empty()) state.unclear_script = other.unclear_script;
    state.arguments = guess_items(std::move(state.arguments), other.arguments);
    state.functions.merge(other.functions);
    state.exported_functions.merge(other.exported_functions);
    state.aliases.merge(other.aliases);
    state.has_conda_hook = state.has_conda_hook || other.has_conda_hook;

    std::erase_if(state.options, [&](const std::string& option) { return !other.options.contains(option); });
    state.output = guess_between(state.output, other.output);
    const auto goes_well = [](const ExitStatus& status) { return status.is_expected || status.code == 0; };
    const bool differs = state.status.code != other.status.code;
    state.status.is_expected = goes_well(state.status) && goes_well(other.status);
    if (differs) state.status.code.reset();
    state.status.causes.keep_common(other.status.causes);
    state.trace.keep_common(other.trace);
    state.jobs.keep_common(other.jobs);
    state.handled.keep_common(other.handled);
}

}  // namespace imgcheck
