#include "scan/pools.hpp"

#include "deployment/hosts_file.hpp"
#include "scan/image_needs.hpp"
#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

Pools observed_pools(const Policy& policy, const Strings& files) {
    Pools pools = read_hosts(files);
    for (Pool& pool : pools) {
        const Pool* named =
            find_first(policy.pools, [&](const Pool& one) { return one.name == before(pool.name, "/"); });
        const Host& stated = named ? named->host : policy.pool_defaults;
        if (pool.host.gpus.empty()) pool.host.gpus = stated.gpus;
        if (!pool.host.driver) pool.set_driver(stated.driver);
        if (stated.runtime != Runtime::docker) pool.host.runtime = stated.runtime;
        pool.host.is_runtime_named = stated.is_runtime_named;
    }
    return pools;
}

/// The causes of the findings with this severity in a pool. Those that another host would cure come first.
Strings causes_in(const Findings& findings, const std::string& pool, Severity severity) {
    Strings of_host;
    Strings of_image;
    for (const Finding& finding : findings) {
        if (finding.severity != severity || !contains(finding.pools, pool)) continue;
        if (!finding.host_fault.empty()) add_unique(of_host, finding.host_fault);
        // A warning about the image itself would colour every cell alike.
        if (finding.host_fault.empty() && severity == Severity::error) add_unique(of_image, finding.rule);
    }
    append(of_host, of_image);
    return of_host;
}

/// What keeps a pass from being sure, or nothing.
std::string doubt_on(const JointNeeds& needs, const Host& host) {
    if (needs.empty() || host.has_no_gpu) return {};
    if (host.gpus.empty()) return "its GPU";
    if (!host.driver) return "its driver";
    for (const Gpu& gpu : host.gpus) {
        const TargetGpuSupport support = needs.support_on(host, gpu);
        if (support.support == Support::unknown) return support.arch + " code";
        if (!support.driver_suffices) return "driver needed";
    }
    return {};
}

}  // namespace

Pools choose_pools(const Policy& policy, const PoolChoice& choice) {
    if (choice.hosts_files.empty() && choice.names.empty() && !choice.gpus.empty()) return {};
    Pools pools = choice.hosts_files.empty() ? policy.pools : observed_pools(policy, choice.hosts_files);
    Strings known;
    for (const Pool& pool : pools) known.push_back(pool.name);
    for (const std::string& name : choice.names) {
        if (known.empty()) fail("--pool needs pools: give --hosts, or name them in the policy");
        if (std::ranges::none_of(known, [&](const std::string& pool) { return names_pool({name}, pool); })) {
            fail("there is no pool `{}`, only {}{}", name, listing(known, 12), suggestion(name, known));
        }
    }
    std::erase_if(pools,
                  [&](const Pool& pool) { return !choice.names.empty() && !names_pool(choice.names, pool.name); });
    const Host given = Host::parse(choice.gpus, choice.driver, choice.runtime);
    for (Pool& pool : pools) {
        if (!choice.gpus.empty()) pool.host.gpus = given.gpus;
        if (!choice.gpus.empty()) pool.host.has_no_gpu = given.has_no_gpu;
        if (given.driver || given.has_no_gpu) pool.set_driver(given.driver);
        if (given.is_runtime_named) pool.host.runtime = given.runtime;
        if (given.is_runtime_named) pool.host.is_runtime_named = true;
    }
    return pools;
}

std::vector<ReportedPool> place_in_pools(const Image& image, const DeployedContainer* deployed,
                                         const ScanOptions& options, Settings& settings) {
    const std::string& target = image.target.text;
    std::vector<ReportedPool> all;
    if (!options.policy.uses_pools(target) || (deployed && deployed->gpu_request != GpuRequest::made)) return all;
    bool is_admitted = false;
    for (Pool pool : options.pools) {
        if (image.scripts && !pool.host.is_runtime_named) pool.host.runtime = Runtime::apptainer;
        ReportedPool& entry = all.emplace_back(ReportedPool{
            .name = pool.name, .host = {std::string(runtime_name(pool.host.runtime)), pool.host.driver.text()}});
        for (const Gpu& gpu : pool.host.gpus) entry.gpus.push_back(gpu.name);
        if (pool.host.has_no_gpu) entry.gpus.emplace_back("none");
        const bool is_selected = !deployed || pool.admits(deployed->selector);
        is_admitted = is_admitted || is_selected;
        if (!is_selected || !options.policy.allows_pool(target, pool.name)) {
            entry.status = PoolStatus::excluded;
            entry.reason = is_selected ? "the policy" : "the node selector";
        } else if (!pool.architecture.empty() && pool.architecture != image.architecture) {
            // The name may well stand for an image of that architecture too.
            entry.status = PoolStatus::unknown;
            entry.reason = pool.architecture + " image";
        } else {
            settings.pools.push_back({pool.name, pool.host});
        }
    }
    if (!all.empty()) settings.host = {.runtime = settings.host.runtime};
    settings.circumstances.is_unschedulable = !all.empty() && !is_admitted && options.has_every_pool;
    return all;
}

std::vector<ReportedPool> describe_pools(const Scan& scan, const Findings& findings) {
    std::vector<ReportedPool> pools = scan.pools;
    const JointNeeds needs(scan.analysis);
    for (const auto& [name, host] : scan.settings.pools) {
        ReportedPool& pool = *std::ranges::find(pools, name, &ReportedPool::name);
        const Strings errors = causes_in(findings, name, Severity::error);
        const Strings causes = errors.empty() ? causes_in(findings, name, Severity::warning) : errors;
        if (causes.empty()) {
            pool.reason = doubt_on(needs, host);
            pool.status = pool.reason.empty() ? PoolStatus::passed : PoolStatus::unknown;
        } else {
            pool.reason = causes.front() + (causes.size() > 1 ? fmt::format(" +{}", causes.size() - 1) : "");
            pool.status = errors.empty() ? PoolStatus::warning : PoolStatus::failed;
        }
    }
    return pools;
}

}  // namespace imgcheck
