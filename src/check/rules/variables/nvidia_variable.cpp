#include "cuda/requirement.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view nvidia_variable_explanation = R"(
NVIDIA_DRIVER_CAPABILITIES is a list of known words separated by commas. Under the legacy hook an unknown word stops
the container, unless `all` is in the list. So does a malformed term in NVIDIA_REQUIRE_*, and a CUDA_VERSION such as
`cu121` in an image without NVIDIA_REQUIRE_CUDA. CDI ignores all three. NVIDIA_VISIBLE_DEVICES set to nothing, `void`
or `none` gives no GPU under `--runtime=nvidia`, though `--gpus` overrides it. A misspelt name is ignored.

Leaving these variables unset is fine: `--gpus` selects the devices, and the capabilities default to
`compute,utility`.
)";

void check_capabilities(const Environment& environment, Violations& violations) {
    const std::string name = "NVIDIA_DRIVER_CAPABILITIES";
    Strings known = all_capabilities();
    known.emplace_back("all");
    Strings kept;
    Strings unknown;
    for (const std::string& word : words(environment.get(name), ",")) {
        if (!contains(known, trim(word))) unknown.push_back(word);
        for (const std::string& part : words(lowercase(word), " ;:\"'")) {
            if (contains(known, part)) add_unique(kept, part);
        }
    }
    if (unknown.empty() || contains(split(environment.get(name), ","), "all")) return;
    if (!contains(kept, "all")) add_unique(kept, "compute");
    if (!contains(kept, "all")) add_unique(kept, "utility");
    violations.push_back({.message = fmt::format("{} has the unknown word `{}`, so the container will not start{}",
                                                 name, unknown.front(), suggestion(unknown.front(), known)),
                          .subject = name,
                          .help = "separate these with commas: " + join(known, ", "),
                          .variable = name,
                          .remedies = {{{Change::Kind::set, name, join(kept, ",")}}}});
}

void check_variable_names(const Environment& environment, Violations& violations) {
    const Strings known{"NVIDIA_DRIVER_CAPABILITIES", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DISABLE_REQUIRE"};
    for (const auto& [name, value] : environment.variables()) {
        const auto is_meant = [&](const std::string& right) {
            return !environment.is_set(right) && name.starts_with(right.substr(0, 11)) &&
                   name != "NVIDIA_DRIVER_VERSION" && !suggestion(name, {right}).empty();
        };
        if (const std::string* right = find_first(known, is_meant)) {
            violations.push_back({.impact = Impact::hazard,
                                  .message = fmt::format("the runtime ignores {}; did you mean `{}`?", name, *right),
                                  .subject = name,
                                  .help = "rename the variable",
                                  .variable = name});
        }
    }
}

void check_requirements(const Environment& environment, Violations& violations) {
    if (has_malformed_version(environment)) {
        violations.push_back(
            {.message =
                 "CUDA_VERSION is not a version, and NVIDIA_REQUIRE_CUDA is not set, so the container will not start",
             .subject = "CUDA_VERSION",
             .help = "write a version such as 12.1, or make it an ARG, or give the variable another name",
             .variable = "CUDA_VERSION"});
    }
    for (const auto& [name, expression] : requirements_in(environment)) {
        const std::string term = malformed_term(expression);
        if (term.empty()) continue;
        violations.push_back(
            {.impact = expression.starts_with(term) ? Impact::failure : Impact::hazard,
             .message = fmt::format(
                 "{} has the malformed term `{}`, which stops the container when the runtime reaches it", name, term),
             .subject = name,
             .help = "write terms such as cuda>=12.4, with commas for and, spaces for or",
             .variable = name});
    }
}

Violations check_nvidia_variable(const Diagnosis& diagnosis) {
    const Environment& environment = diagnosis.container.environment;
    const Host& host = diagnosis.host();
    Violations violations;
    if (host.has_no_gpu || !host.model().runs_hooks) return violations;
    if (host.reads_nvidia_variables()) check_capabilities(environment, violations);
    check_variable_names(environment, violations);
    if (host.reads_nvidia_variables()) check_requirements(environment, violations);
    const std::string devices = "NVIDIA_VISIBLE_DEVICES";
    // In a running container the runtime itself sets it to void.
    const bool is_running = diagnosis.container.image.is_running();
    if (environment.is_set(devices) && is_one_of(environment.get(devices), {"", "void", "none"}) && !is_running) {
        violations.push_back(
            {.impact = Impact::hazard,
             .message = fmt::format(
                 "{} is `{}`, so the container gets no GPU unless it is started with `--gpus` or a device plugin",
                 devices, environment.get(devices)),
             .subject = devices,
             .help = "set it to all, or leave it out",
             .variable = devices,
             .remedies = {{{Change::Kind::set, devices, "all"}}}});
    }
    return violations;
}

}  // namespace

Rule nvidia_variable_rule() {
    return {"nvidia-variable",
            "an NVIDIA_* variable has a value that the container runtime rejects",
            nvidia_variable_explanation,
            {"unsupported capabilities found in", "unknown driver capability", "invalid expression"},
            check_nvidia_variable};
}

}  // namespace imgcheck
