#include "rules/finding.hpp"

namespace imgcheck {

std::string_view severity_name(Severity severity) {
    if (severity == Severity::error) return "error";
    return severity == Severity::warning ? "warning" : "note";
}

std::optional<Severity> parse_severity(std::string_view name) {
    for (const Severity severity : {Severity::note, Severity::warning, Severity::error}) {
        if (severity_name(severity) == name) return severity;
    }
    return std::nullopt;
}

Remedy Remedy::running(const std::string& command) {
    Remedy remedy{{Change::Kind::run, command}};
    remedy.command = command;
    return remedy;
}

const Changes* Violation::first_edits() const {
    const Remedy* first = find_first(remedies, std::not_fn(&Remedy::takes_build));
    return first ? &first->changes : nullptr;
}

std::string Violation::command() const {
    const Remedy* first = find_first(remedies, [](const Remedy& one) { return !one.command.empty(); });
    return first ? first->command : "";
}

}  // namespace imgcheck
