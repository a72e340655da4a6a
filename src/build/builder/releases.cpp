#include "builder/releases.hpp"

#include "builder/requirements.hpp"
#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Why it will not install, or not run on these hosts, or nothing.
std::string misfit(const Release& release, const Recipe& recipe, const Host& host) {
    const std::string conflict =
        release.installer == "pip"
            ? conflicting_requirement(requirements_in(recipe.requirements_text + "\n\n" + recipe.constraints_text),
                                      release.packages)
            : "";
    if (!conflict.empty()) {
        return fmt::format("conflicts with `{}` in {}{}", printable(conflict), recipe.requirements,
                           recipe.included_paths.empty() ? "" : " or a file that it includes");
    }
    for (const Gpu& gpu : host.gpus_or_unknown()) {
        const Version driver = release.driver_for(gpu.capability);
        if (!driver) return "has no code for the " + gpu.title();
        if (host.has_driver_below(driver)) {
            return fmt::format("needs driver {}{}", driver.text(), gpu.name.empty() ? "" : " on the " + gpu.name);
        }
    }
    return {};
}

bool is_asked_for(const Release& release, const Recipe& recipe) {
    const auto agrees = [](const Version& own, const std::string& asked) {
        const Version wanted = Version::parse(asked);
        return asked.empty() || (wanted && own.first(wanted.size()) == wanted.first(own.size()));
    };
    return agrees(Version::parse(release.version), recipe.release) && agrees(release.cuda, recipe.cuda);
}

}  // namespace

std::string framework_named(const std::string& name) {
    static const std::map<std::string, std::string> aliases{
        {"pytorch", "torch"}, {"tf", "tensorflow"}, {"onnx", "onnxruntime"}, {"cuda", "native"}, {"cpp", "native"}};
    std::string wanted = aliases.contains(lowercase(name)) ? aliases.at(lowercase(name)) : lowercase(name);
    Strings names;
    for (const Release& release : known_releases()) add_unique(names, release.framework);
    if (!contains(names, wanted)) {
        fail("unknown framework `{}`: there are {}{}", name, listing(names, 10), suggestion(name, names));
    }
    return wanted;
}

std::string Release::name() const {
    return installer == "nvcc" ? "CUDA " + version : fmt::format("{} {} for CUDA {}", title, version, cuda.text());
}

Version Release::driver_for(int capability) const {
    Version driver = driver_floor(cuda.major());
    if (capability == 0) return driver;
    std::vector<DeviceCode> targets;
    for (const std::string& target : words(code)) {
        targets.push_back({target.starts_with("compute"),
                           static_cast<std::uint16_t>(Version::parse(after(target, "_")).major()),
                           is_digit(target.back()) ? '\0' : target.back(), 1});
    }
    // What compiles its kernels needs a compiler that knows the GPU. A bare major stands for its last release.
    const Version compiler = cuda.size() > 1 ? cuda : Version{cuda.major(), 9};
    const Coverage coverage =
        targets.empty() ? Coverage{first_cuda_for(capability) <= compiler} : coverage_of(targets, capability);
    if (capability < lowest_capability(cuda.major()) || !coverage.runs) return {};
    if (coverage.ptx_version != 0) driver = std::max(driver, paired_driver(compiler));
    return std::max(driver, paired_driver(first_cuda_for(capability)));
}

Choice choose_release(const Recipe& recipe) {
    const std::string framework = framework_named(recipe.frameworks.at(0));
    const Host host = Host::parse(recipe.gpus, recipe.driver, recipe.runtime);
    for (const Gpu& gpu : host.gpus) {
        const int dropped = driver_that_drops(gpu.capability);
        if (dropped != 0 && host.driver.major() >= dropped) {
            fail("driver {} does not support the {}: it needs one before {}", host.driver.text(), gpu.title(), dropped);
        }
    }
    Strings passed_over;
    Strings known;
    const Release* nearest = nullptr;
    for (const Release& release : known_releases()) {
        if (release.framework != framework || (release.installer == "conda") != recipe.uses_conda()) continue;
        const std::string reason = misfit(release, recipe, host);
        known.push_back(release.name());
        if (reason.empty() && !nearest) nearest = &release;
        if (!is_asked_for(release, recipe)) continue;
        if (!reason.empty()) {
            passed_over.push_back(fmt::format("{} {}", release.name(), reason));
            continue;
        }
        Version driver = release.driver_for(0);
        for (const Gpu& gpu : host.gpus) driver = std::max(driver, release.driver_for(gpu.capability));
        Strings targets = recipe.gpus;
        if (host.driver) targets.push_back("driver " + host.driver.text());
        Strings reasons{fmt::format("{} is the newest known build{}. It needs driver {} or later.", release.name(),
                                    targets.empty() ? "" : " that fits " + listing(targets), driver.text())};
        for (const std::string& other : passed_over) reasons.push_back(other + ".");
        return {release, host, reasons};
    }
    if (known.empty()) {
        fail("there is no conda build of {} among those that imgcheck knows; use the pip installer", framework);
    }
    const std::string problem =
        passed_over.empty() ? "no such build is known; there are " + listing(known, 10) : join(passed_over, "; ");
    if (nearest) {
        fail("{}. The nearest that works is {}: ask for release {} and cuda {}", problem, nearest->name(),
             nearest->version, nearest->cuda.text());
    }
    fail("{}. No known build of {} works on these hosts{}", problem, framework,
         recipe.requirements_text.empty() ? "" : " with these requirements");
}

}  // namespace imgcheck
