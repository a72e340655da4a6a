#include "builder/requirements.hpp"

#include "indexes/wheel_version.hpp"
#include "support/error.hpp"

namespace imgcheck {

WheelRequirements requirements_in(std::string_view text) {
    WheelRequirements requirements;
    for (const std::string& line : requirement_lines(text)) {
        try {
            if (!line.starts_with('-')) requirements.push_back(WheelRequirement::parse(before(line, " --")));
        } catch (const Error&) {
            continue;  // it may hold a variable, and pip will say if it is wrong
        }
    }
    return requirements;
}

std::string conflicting_requirement(const WheelRequirements& requirements, const Strings& pins) {
    for (const WheelRequirement& pin : requirements_in(join(pins, "\n"))) {
        for (const WheelRequirement& wanted : requirements) {
            const bool applies = wanted.name == pin.name && wanted.marker.empty() && is_exact_specifier(pin.specifier);
            if (applies && !specifier_accepts(wanted.specifier, trim(pin.specifier, "="))) return wanted.text();
        }
    }
    return {};
}

}  // namespace imgcheck
