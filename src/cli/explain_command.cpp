#include "cli/output.hpp"
#include "report/terminal.hpp"
#include "rules/rule.hpp"

namespace imgcheck {
namespace {

std::string rule_page(const Rule& rule) {
    std::string page = fmt::format("{}: {}\n{}", rule.name, rule.summary, rule.explanation);
    if (!rule.symptoms.empty()) page += "\nSeen as:\n  " + replace_all(join(rule.symptoms, "\n  "), "*", "…") + "\n";
    return page;
}

std::string rule_list(const std::vector<const Rule*>& rules) {
    Table table;
    for (const Rule* rule : rules) table.push_back({"  " + std::string(rule->name), std::string(rule->summary)});
    Terminal out(false);
    out.table(table);
    return out.take();
}

int run_explain(const Arguments& arguments) {
    const std::string query = join(arguments.all("rule"), " ");
    std::vector<const Rule*> rules;
    for (const Rule& rule : all_rules()) {
        if (query.empty() || rule.name == query) rules.push_back(&rule);
    }
    if (query.empty()) {
        write_output(rule_list(rules));
        return exit_status::clean;
    }
    if (rules.empty()) rules = rules_for_symptom(query);
    if (rules.empty() && has(query, " ")) fail("no rule is known for that message; `imgcheck explain` lists them all");
    write_output(rule_page(rules.empty() ? find_rule(query) : *rules.front()));
    if (rules.size() > 1) {
        write_output("\nThe same message can have other causes, and `imgcheck scan` tells which it is:\n" +
                     rule_list({rules.begin() + 1, rules.end()}));
    }
    return exit_status::clean;
}

}  // namespace

CommandSpec explain_command() {
    return {"explain",
            "Explain a rule, or find the rule for an error message",
            {{"rule", "RULE", "A rule's name or a pasted error; with neither, all the rules are listed", true}},
            {"imgcheck explain library-off-path", "imgcheck explain \"undefined symbol: __nvJitLinkComplete_12_4\""},
            run_explain};
}

}  // namespace imgcheck
