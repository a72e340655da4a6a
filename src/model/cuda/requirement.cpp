#include "cuda/requirement.hpp"

#include "cuda/driver.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

struct Term {
    std::string key;
    std::string relation;
    std::string value;
};

Term parse_term(std::string_view text) {
    const std::size_t start = std::min(text.find_first_of("<>=!"), text.size());
    const std::size_t end = std::min(text.find_first_not_of("<>=!", start), text.size());
    return {lowercase(text.substr(0, start)), std::string(text.substr(start, end - start)),
            lowercase(text.substr(end))};
}

bool may_hold(const Term& term, const Version& driver, const Gpu& gpu) {
    if (term.key == "brand") return gpu.brand.empty() || (gpu.brand == term.value) == (term.relation == "=");
    Version actual = term.key == "cuda" && driver ? cuda_of_driver(driver) : driver;
    if (term.key == "arch") {
        actual = gpu.capability == 0 ? Version() : Version{gpu.capability / 10, gpu.capability % 10};
    }
    if (!actual) return true;
    const Version wanted = Version::parse(term.value);
    if (term.key == "driver" && driver.size() == 1 && wanted.size() > 1 && wanted.major() == driver.major()) {
        return true;
    }
    if (actual == wanted) return is_one_of(term.relation, {"=", "<=", ">="});
    return term.relation == "!=" || term.relation.starts_with(actual < wanted ? '<' : '>');
}

bool is_disabled(const Environment& environment) {
    return is_one_of(environment.get("NVIDIA_DISABLE_REQUIRE"), {"1", "t", "T", "true", "True", "TRUE"});
}

/// CUDA_VERSION, which the hook reads as a semantic version with optional parts.
Version legacy_version(const Environment& environment) {
    std::string_view text = before(before(environment.get("CUDA_VERSION"), "-"), "+");
    if (text.starts_with('v')) text.remove_prefix(1);
    Version version = Version::parse(text);
    return version.text() == text && version.size() <= 3 ? version : Version();
}

}  // namespace

std::map<std::string, std::string> requirements_in(const Environment& environment) {
    std::map<std::string, std::string> found;
    if (is_disabled(environment)) return found;
    for (const auto& [name, value] : environment.variables()) {
        if (name.starts_with("NVIDIA_REQUIRE_") && !has(name, "JETPACK") && !value.empty()) found[name] = value;
    }
    const Version legacy = legacy_version(environment);
    if (legacy && is_legacy_image(environment)) found["CUDA_VERSION"] = "cuda>=" + legacy.first(2).text();
    return found;
}

bool has_malformed_version(const Environment& environment) {
    return is_legacy_image(environment) && !is_disabled(environment) && !legacy_version(environment);
}

std::string malformed_term(std::string_view expression) {
    for (const std::string& text : words(expression, " ,")) {
        const Term term = parse_term(text);
        const bool is_equality = is_one_of(term.relation, {"=", "!="});
        const bool is_version = is_one_of(term.key, {"cuda", "driver", "arch"}) &&
                                Version::parse(term.value).text() == term.value &&
                                (is_equality || is_one_of(term.relation, {"<", "<=", ">", ">="}));
        if (term.value.empty() || !(is_version || (term.key == "brand" && is_equality))) return text;
    }
    return {};
}

bool is_refused(std::string_view expression, const Version& driver, const Gpu& gpu) {
    const Strings alternatives = words(expression);
    return !alternatives.empty() && std::ranges::none_of(alternatives, [&](const std::string& alternative) {
        return std::ranges::all_of(words(alternative, ","),
                                   [&](const std::string& text) { return may_hold(parse_term(text), driver, gpu); });
    });
}

}  // namespace imgcheck
