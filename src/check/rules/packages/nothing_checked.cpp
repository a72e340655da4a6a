#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view nothing_checked_explanation = R"(
A pass then says only that the image's variables and driver files are sound. This is normal for a base image.

If a program opens CUDA in a way that imgcheck does not know, declare it as a `[[workload]]` in .imgcheck.toml.
)";

Violations check_nothing_checked(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    if (std::ranges::any_of(container.runs, [](const Run& run) { return run.program.role != Role::application; })) {
        return {};
    }
    if (container.inventory.installations().empty()) return {};
    return {{.impact = Impact::fact,
             .message = "CUDA is installed but no program that uses it was found, so nothing was checked beyond the "
                        "variables and the driver",
             .help = "declare the program as a [[workload]] in .imgcheck.toml"}};
}

}  // namespace

Rule nothing_checked_rule() {
    return {"nothing-checked",
            "no program that uses CUDA was found",
            nothing_checked_explanation,
            {},
            check_nothing_checked};
}

}  // namespace imgcheck
