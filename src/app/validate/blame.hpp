#pragma once

#include "cuda/driver.hpp"
#include "explain/log.hpp"
#include "scan/scan.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// Whether it depends on the release of the driver or on the GPUs.
bool is_on_host(const Finding& finding);

/// The library of the driver, other than libcuda, that a message says is not there. Null if there is none.
const DriverLibrary* absent_driver_part(std::string_view message);

/// Decides whether an observed failure fails the run, and adds the cause that the scan knows. A failure stays one.
class Blame {
public:
    explicit Blame(const Scan& scan);

    const Finding* error_of_rule(std::initializer_list<std::string_view> rules) const;
    /// The most serious finding on what a program loads or compiles with.
    const Finding* finding_on(const Program& program) const;
    /// The most serious one that explains any of these errors, or null.
    const Finding* finding_behind(const std::vector<Sighting>& sightings) const;

    /// `library` is the stem of the one that the stage exercises. Otherwise the failure's own words say which it is.
    void judge(StageResult& stage, const Program& program, std::string_view library, bool has_driver) const;
    /// The same, for a program that works but for these features.
    void judge_features(StageResult& stage, const Program& program, const Strings& features) const;
    /// For a finding of the rules on the host that was seen.
    std::string reason_to_tolerate(const Finding& finding) const;

private:
    /// Whether it has one, and so is not to be tolerated.
    bool add_cause(Outcome& outcome, const Program& program, std::string_view library) const;
    std::string reason_in_libraries(const Outcome& outcome, const Program& program, std::string_view library) const;
    std::string reason_in_application(const Outcome& outcome, const Program& program) const;
    std::string reason_in_reach(const Program& program) const;

    const Scan& scan_;
    /// With the policy's severities. What it ignores is a warning.
    Findings findings_;
    /// Something shows what the image is for. If not, no program can be said not to matter.
    bool has_purpose_;
};

}  // namespace imgcheck
