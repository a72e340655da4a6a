#pragma once

#include "analysis/container.hpp"
#include "deployment/pool.hpp"
#include "rules/finding.hpp"

namespace imgcheck {

/// Settings that hold for some images, or for all if `images` is empty.
struct PolicyScope {
    /// Patterns for targets.
    Strings images;
    /// A pattern for a soname, to which the severities and ignores are limited.
    std::string library;

    Strings gpus;
    std::string driver;
    std::string runtime;
    Strings required_features;
    std::vector<DeclaredWorkload> workloads;
    std::map<std::string, Severity> severities;
    /// From rule to reason.
    std::map<std::string, std::string> ignores;
    /// A pattern for a package's name, which limits them as `library` does.
    std::string package;
    /// Patterns for the only pools in which its images run.
    Strings pools;
};

/// What .imgcheck.toml and the command line ask for. A later scope overrides an earlier one.
class Policy {
public:
    static Policy parse(std::string_view toml, const std::string& file);

    /// Fails on an unknown rule, feature, GPU, driver or runtime.
    void add(PolicyScope scope);

    Settings settings_for(const std::string& target) const;
    /// False if a scope gives the image GPUs of its own, so that no pool is meant for it.
    bool uses_pools(const std::string& target) const;
    bool allows_pool(const std::string& target, const std::string& pool) const;

    /// "error", "warning", "never", or empty.
    std::string fail_on;
    /// An unproven image fails.
    bool strict = false;
    Pools pools;
    /// From `[host]`, for what a pool does not say.
    Host pool_defaults;

    /// The frameworks that are known. They must outlive the policy.
    const Descriptions* descriptions = &Descriptions::built_in();

private:
    std::vector<PolicyScope> scopes_;
};

/// A pattern for `train` also takes in its parts, such as `train/535.104.05`.
bool names_pool(const Strings& patterns, const std::string& pool);

}  // namespace imgcheck
