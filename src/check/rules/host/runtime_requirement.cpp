#include "cuda/requirement.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view runtime_requirement_explanation = R"(
NVIDIA's base images state the driver that they want, such as `cuda>=12.8`, with exceptions for some data-centre
branches. The legacy hook refuses to start the container if no alternative holds, even where the programs would
have run.

Upgrade the driver or use an older base. NVIDIA_DISABLE_REQUIRE=1 removes only this gate: it is sound within one
CUDA major, and `driver-too-old` says when it is not. CDI and GKE do not check the variable. This check needs
`--driver` or `--gpu`.
)";

Violations check_runtime_requirement(const Diagnosis& diagnosis) {
    const Host& host = diagnosis.host();
    Violations violations;
    if (!host.reads_nvidia_variables()) return violations;
    for (const auto& [name, expression] : requirements_in(diagnosis.container.environment)) {
        for (const Gpu& gpu : host.gpus_or_unknown()) {
            if (!malformed_term(expression).empty() || !is_refused(expression, host.driver, gpu)) continue;
            Strings parts;
            if (host.driver) {
                parts.push_back(
                    fmt::format("driver {} (CUDA {})", host.driver.text(), cuda_of_driver(host.driver).text()));
            }
            if (!gpu.name.empty()) parts.push_back("the " + gpu.name);
            violations.push_back(
                {.message = fmt::format("{} asks for `{}`, so the container will not start with {}", name,
                                        before(expression, " "), listing(parts)),
                 .subject = name + " " + gpu.name,
                 .help = "upgrade the driver or use an older base image; NVIDIA_DISABLE_REQUIRE=1 lifts only this gate",
                 .variable = name,
                 .host_fault = name,
                 .gpu = gpu.name});
        }
    }
    return violations;
}

}  // namespace

Rule runtime_requirement_rule() {
    return {"runtime-requirement",
            "NVIDIA_REQUIRE_CUDA keeps the container from starting on the target host",
            runtime_requirement_explanation,
            {"unsatisfied condition: cuda>=", "requirement error"},
            check_runtime_requirement};
}

}  // namespace imgcheck
