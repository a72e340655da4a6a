#include "builder/requirements.hpp"

#include "packages/python_version.hpp"
#include "support/error.hpp"

namespace imgcheck {

Requirements requirements_in(std::string_view text) {
    Requirements requirements;
    for (const std::string& line : requirement_lines(text)) {
        try {
            if (!line.starts_with('-')) requirements.push_back(Requirement::parse(before(line, " --")));
        } catch (const Error&) {
            continue;  // it may hold a variable, and pip will say if it is wrong
        }
    }
    return requirements;
}

std::string conflicting_requirement(const Requirements& requirements, const Strings& pins) {
    for (const Requirement& pin : requirements_in(join(pins, "\n"))) {
        for (const Requirement& wanted : requirements) {
            const bool applies = wanted.name == pin.name && wanted.marker.empty() && is_exact_specifier(pin.specifier);
            if (applies && !specifier_accepts(wanted.specifier, trim(pin.specifier, "="))) return wanted.text();
        }
    }
    return {};
}

}  // namespace imgcheck
