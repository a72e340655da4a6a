#include "launchers/launcher_syntax.hpp"

#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

LauncherSyntax read_launcher(const SettingsTable& table) {
    static const Strings kinds{"module", "script", "command", "programs", "nothing", "unknown"};
    const auto kind = std::ranges::find(kinds, table.required_text("runs"));
    if (kind == kinds.end()) table.refuse("`runs` must be " + listing(kinds, kinds.size(), "or"));
    const std::optional<std::uint64_t> skipped =
        table.has_key("skipped_operands") ? parse_number(table.text("skipped_operands")) : 0;
    if (!skipped) table.refuse("`skipped_operands` must be a number");
    if (table.texts("names").empty()) table.refuse("`names` is missing");
    for (const std::string& function : table.texts("functions")) {
        if (!matches("?*.?*", function) || !consists_of(function, ".")) {
            table.refuse("a function is written MODULE.NAME");
        }
    }
    return {.names = table.texts("names"),
            .runs = static_cast<LauncherSyntax::Runs>(kind - kinds.begin()),
            .subcommands = table.texts("subcommands"),
            .value_options = table.texts("value_options"),
            .flags = table.texts("flags"),
            .directory_options = table.texts("directory_options"),
            .path_options = table.texts("path_options"),
            .application_options = table.texts("application_options"),
            .has_application_operand = !table.has_key("application_options") || table.flag("application_operand"),
            .application_variables = table.texts("application_variables"),
            .default_files = table.texts("default_files"),
            .module_flags = table.texts("module_flags"),
            .takes_files = table.flag("takes_files"),
            .takes_dotted_object = table.flag("takes_dotted_object"),
            .inner_module = table.text("inner_module"),
            .settings_options = table.texts("settings_options"),
            .settings_files = table.texts("settings_files"),
            .settings_variables = table.texts("settings_variables"),
            .functions = table.texts("functions"),
            .skipped_operands = *skipped + (table.flag("user_operand") ? 1 : 0),
            .has_user_operand = table.flag("user_operand"),
            .user_options = table.texts("user_options"),
            .setup_scripts = table.texts("setup_scripts"),
            .services = table.texts("services"),
            .service_lists = table.texts("service_lists")};
}

}  // namespace

Strings SortedWords::values_of(const Strings& names) const {
    Strings values;
    for (const auto& [name, value] : options) {
        if (contains(names, name)) values.push_back(value);
    }
    return values;
}

std::optional<std::string> SortedWords::last_value_of(const Strings& names) const {
    const Strings values = values_of(names);
    return values.empty() ? std::nullopt : std::optional(values.back());
}

void take_options(SortedWords& sorted, const Strings& value_options, const Strings& flags) {
    const auto takes_value = [&](std::string_view name) {
        return name != "--" && matches_any(value_options, name) && !matches_any(flags, name);
    };
    Strings& rest = sorted.operands;
    auto word = rest.begin();
    for (bool goes_on = true; goes_on && word != rest.end() && word->starts_with('-'); ++word) {
        goes_on = *word != "--";
        std::string name(before(*word, "="));
        std::string value(after(*word, "="));
        if (!word->starts_with("--") && word->size() > 2 && takes_value(word->substr(0, 2))) {
            name = word->substr(0, 2);
            value = trim(word->substr(2), "=");
        } else if (name == *word && takes_value(name) && word + 1 != rest.end()) {
            value = *++word;
        }
        sorted.options.emplace_back(std::move(name), std::move(value));
    }
    rest.erase(rest.begin(), word);
}

std::optional<SortedWords> LauncherSyntax::sort(const Strings& arguments) const {
    Strings valued = value_options;
    for (const Strings* more :
         {&directory_options, &path_options, &application_options, &settings_options, &user_options}) {
        append(valued, *more);
    }
    Strings plain = flags;
    append(plain, module_flags);
    SortedWords sorted{.operands = arguments};
    take_options(sorted, valued, plain);
    if (!subcommands.empty()) {
        if (sorted.operands.empty() || !contains(subcommands, sorted.operands.front())) return std::nullopt;
        sorted.operands.erase(sorted.operands.begin());
        take_options(sorted, valued, plain);
    }
    if (runs == Runs::script || runs == Runs::command) return sorted;
    // The others take options after their operands too.
    Strings operands;
    for (; !sorted.operands.empty(); take_options(sorted, valued, plain)) {
        operands.push_back(sorted.operands.front());
        sorted.operands.erase(sorted.operands.begin());
    }
    sorted.operands = std::move(operands);
    return sorted;
}

Launchers LauncherSyntax::read_all(const SettingsTable& top) {
    static const Strings keys = words(
        "names runs subcommands value_options flags directory_options path_options application_options "
        "application_operand application_variables default_files module_flags takes_files takes_dotted_object "
        "inner_module settings_options settings_files settings_variables functions skipped_operands user_operand "
        "user_options setup_scripts services service_lists");
    Launchers launchers;
    for (const SettingsTable& table : top.tables("launcher", keys)) launchers.push_back(read_launcher(table));
    return launchers;
}

const LauncherSyntax* find_launcher(const Launchers& launchers, std::string_view name) {
    const auto found = std::ranges::find_if(launchers.rbegin(), launchers.rend(),
                                            [&](const LauncherSyntax& one) { return matches_any(one.names, name); });
    return found == launchers.rend() ? nullptr : &*found;
}

}  // namespace imgcheck
