// A Makefile that only names tasks: plain variables, plain rules, and recipes that the shell evaluator follows.
#include "preview/programs.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

[[noreturn]] void give_up_on_make() { give_up("what `make` does"); }

class Makefile {
public:
    Makefile(const BuildStep& step, const StepCall& call, std::string folder)
        : step_(step), folder_(std::move(folder)), variables_{{"MAKE", "make"}, {"CURDIR", folder_}} {
        for (const auto& [name, value] : call.environment.variables()) {
            if (name != "SHELL") variables_[name] = replace_all(value, "$", "$$");
            exported_.insert(name);
        }
    }

    /// As `NAME=VALUE` on the command line does.
    void fix_variable(const std::string& name, std::string value) {
        variables_[name] = std::move(value);
        fixed_.insert(name);
        exported_.insert(name);
    }

    void read(const std::string& file) {
        const std::string path = fold_path(join_path(folder_, file));
        if (!step_.files.tree.is_file(path) || !read_files_.insert(path).second) give_up_on_make();
        const std::string text = replace_all(step_.read(path), "\\\n", " ");
        Strings targets;
        for (const std::string_view line : lines(text)) {
            if (line.starts_with('\t') && !targets.empty()) {
                for (const std::string& target : targets) rules_[target].recipe.emplace_back(trim(line));
            } else if (const std::string_view code = trim(before(line, "#")); !code.empty()) {
                targets = read_statement(code);
            }
        }
    }

    /// Each line of a recipe has a shell of its own.
    std::string script_for(const Strings& goals) {
        script_ = "cd " + shell_quote(folder_) + "\n";
        for (const std::string& name : changed_) {
            if (exported_.contains(name) && is_variable_name(name) && name != "SHELL") export_variable(name);
        }
        for (const std::string& name : fixed_) export_variable(name);
        const std::string usual = variables_.contains(".DEFAULT_GOAL") ? expanded("$(.DEFAULT_GOAL)") : first_target_;
        for (const std::string& goal : goals.empty() ? Strings{usual} : goals) add_recipe(goal, 0);
        return script_;
    }

private:
    struct Rule {
        Strings prerequisites;
        Strings recipe;
    };

    static constexpr int deepest = 32;

    void export_variable(const std::string& name) {
        script_ += fmt::format("export {}={}\n", name, shell_quote(expanded(variables_.at(name))));
    }

    /// Returns the targets, if it starts a rule.
    Strings read_statement(std::string_view code) {
        const std::size_t sign = code.find_first_of(":=");
        if (code.starts_with("include ")) {
            for (const std::string& file : words(expanded(after(code, " ")))) read(file);
            return {};
        }
        // Conditionals, definitions and the like.
        if (sign == std::string_view::npos) give_up_on_make();
        if (code[sign] == '=' || code.substr(sign).starts_with(":=")) {
            assign(before(code, "="), trim(after(code, "=")));
            return {};
        }
        const std::string_view rest = code.substr(sign + 1);
        Strings targets = words(expanded(code.substr(0, sign)));
        if (rest.find_first_of(":=;|") != std::string_view::npos || contains(targets, ".ONESHELL")) give_up_on_make();
        for (const std::string& target : targets) {
            append(rules_[target].prerequisites, words(expanded(rest)));
            if (first_target_.empty() && !target.starts_with('.')) first_target_ = target;
        }
        return targets;
    }

    void assign(std::string_view left, std::string_view value) {
        const Strings names = words(trim(left, " \t:?+"));
        if (names.size() != (left.starts_with("export ") ? 2U : 1U) || !consists_of(names.back(), ".-")) {
            give_up_on_make();
        }
        const std::string& name = names.back();
        if (names.size() > 1) exported_.insert(name);
        if (fixed_.contains(name) || (left.ends_with('?') && variables_.contains(name))) return;
        const std::string old = left.ends_with('+') && variables_.contains(name) ? variables_.at(name) + " " : "";
        variables_[name] = old + (left.ends_with(':') ? replace_all(expanded(value), "$", "$$") : std::string(value));
        changed_.insert(name);
    }

    /// The value of a function, such as `$(shell …)`, is not known.
    std::string expanded(std::string_view text, int depth = 0) {
        std::string made;
        for (std::size_t sign = text.find('$'); sign < text.size() - 1 && !text.empty(); sign = text.find('$')) {
            made += text.substr(0, sign);
            text.remove_prefix(sign + 1);
            std::size_t length = 1;
            for (int open = text.find_first_of("({") == 0 ? 1 : 0; open > 0 && length < text.size(); ++length) {
                if (has("(){}", text.substr(length, 1))) open += has("({", text.substr(length, 1)) ? 1 : -1;
            }
            const std::string name(length > 1 ? text.substr(1, length - 2) : text.substr(0, 1));
            text.remove_prefix(length);
            if (depth > deepest || made.size() > small_text || ++expansions_ > small_text) give_up_on_make();
            if (variables_.contains(name)) {
                made += expanded(variables_.at(name), depth + 1);
            } else if (name == "$") {
                made += name;
            } else if (!consists_of(name, ".-") || is_one_of(name, {"CC", "CXX", "RM", "AR"})) {
                made += unknown_text;
            }
        }
        return made.append(text);
    }

    void add_recipe(const std::string& target, int depth) {
        if (!made_.insert(target).second) return;
        const bool is_file = step_.files.tree.exists(fold_path(join_path(folder_, target))) &&
                             !contains(rules_[".PHONY"].prerequisites, target);
        if (is_file && (!rules_.contains(target) || rules_.at(target).prerequisites.empty())) return;
        // The times of files are not known, and nor are make's own rules.
        if (is_file || !rules_.contains(target) || depth > deepest) give_up_on_make();
        const Rule& rule = rules_.at(target);
        for (const std::string& prerequisite : rule.prerequisites) add_recipe(prerequisite, depth + 1);
        variables_["@"] = target;
        variables_["<"] = rule.prerequisites.empty() ? "" : rule.prerequisites.front();
        variables_["^"] = join(rule.prerequisites, " ");
        const std::string shell = variables_.contains("SHELL") ? expanded("$(SHELL)") : "/bin/sh";
        for (const std::string& written : rule.recipe) {
            const std::string line = expanded(written);
            const std::size_t start = std::min(line.find_first_not_of("@-+ "), line.size());
            if (!is_known(line)) give_up_on_make();
            script_ += fmt::format("{} -c {} || {}\n", shell, shell_quote(line.substr(start)),
                                   has(line.substr(0, start), "-") ? "true" : "exit 2");
        }
    }

    const BuildStep& step_;
    std::string folder_;
    Variables variables_;
    std::set<std::string> fixed_;
    std::set<std::string> changed_;
    std::set<std::string> exported_;
    std::set<std::string> read_files_;
    std::set<std::string> made_;
    std::map<std::string, Rule> rules_;
    std::string first_target_;
    std::string script_;
    std::size_t expansions_ = 0;
};

}  // namespace

bool run_make(BuildStep& step, const StepCall& call) {
    Strings arguments = call.arguments;
    std::erase_if(arguments, [](const std::string& word) { return word.starts_with("-j") || parse_number(word); });
    const CommandWords line(arguments, "-C --directory -f --file");
    if (call.name != "make" || !line.other_than("-C --directory -f --file -s --silent").empty()) return false;
    if (compiles_only(step, call)) return false;
    try {
        Makefile makefile(step, call, call.path(line.last("-C --directory", ".")));
        Strings goals;
        for (const std::string& word : line.operands) {
            if (has(word, "=")) makefile.fix_variable(std::string(before(word, "=")), std::string(after(word, "=")));
            if (!has(word, "=")) goals.push_back(word);
        }
        makefile.read(line.last("-f --file", "Makefile"));
        step.result.commands = {{"sh", "-c", makefile.script_for(goals)}};
    } catch (const Unknowable&) {
        return false;
    }
    return true;
}

}  // namespace imgcheck
