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

}  // namespace imgcheck
