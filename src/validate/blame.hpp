#pragma once

#include "scan/scan.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// The scan's findings, as they bear on what was observed. A stage fails only for what the scan would call an error, or
/// for what it could not have known. Findings decide how serious an observed failure is, and add its cause; they never
/// stand in for an observation.
class Blame {
public:
    Blame(const Scan& scan, const Policy& policy);

    const Finding* error_of_rule(std::initializer_list<std::string_view> rules) const;
    /// The most serious finding on what a program loads, about a library whose name has `library` in it.
    const Finding* finding_on(const Program& program, std::string_view library = {}) const;
    /// Adds the cause to a failure, or makes it a skip if the scan would not call it an error.
    Outcome weigh(Outcome outcome, const Program& program, std::string_view library, bool has_driver) const;

private:
    Findings findings_;
};

}  // namespace imgcheck
