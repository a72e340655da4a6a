#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view unreached_module_explanation = R"(
Packages ship extension modules for things that an image may never use, such as a window system or a database client.
These cannot load, but nothing that the image's command imports leads to them.

If the program does import one, give its real command with `--entrypoint`, and the fault becomes an error.
)";

Violations check_unreached_module(const Diagnosis& diagnosis) {
    constexpr std::size_t most_notes = 8;
    Violation violation{.reach = Reach::none, .help = "nothing, unless the program imports them"};
    std::map<std::string, Strings> lacking;
    for (const Fault& fault : diagnosis.faults) {
        if (fault.cause != Cause::unreached) continue;
        const std::string& module = fault.load().names.front();
        const Distribution* owner = diagnosis.container.inventory.packages.owner(diagnosis.container.tree.find(module));
        const std::string& detail = fault.problem->detail;
        add_unique(lacking[owner ? owner->title() : base_name(module)],
                   base_name(fault.library) + (detail.empty() ? "" : " (" + detail + ")"));
        add_unique(violation.items, module);
        violation.problems.push_back(fault.problem);
    }
    if (lacking.empty()) return {};
    violation.message =
        counted(violation.items.size(), "extension module") + " that the command does not import cannot load";
    for (const auto& [package, names] : lacking) {
        if (violation.notes.size() < most_notes) violation.notes.push_back(package + " needs " + listing(names, 4));
    }
    if (lacking.size() > most_notes) {
        violation.notes.push_back("and " + counted(lacking.size() - most_notes, "more package"));
    }
    return {violation};
}

}  // namespace

Rule unreached_module_rule() {
    return {"unreached-module",
            "extension modules that nothing imports cannot load",
            unreached_module_explanation,
            {},
            check_unreached_module};
}

}  // namespace imgcheck
