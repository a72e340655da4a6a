#include "scan/node_affinity.hpp"

#include "cuda/driver.hpp"
#include "cuda/requirement.hpp"
#include "support/error.hpp"

namespace imgcheck {
namespace {

/// The tests of one term, as YAML.
using AffinityTerm = Strings;

std::string label_test(std::string_view key, std::string_view relation, const Strings& values) {
    return fmt::format("{{key: {}, operator: {}, values: {}}}", key, relation,
                       replace_all(Json(values).compact(), "\",\"", "\", \""));
}

/// Whether the pools came from a cluster in which no node has this label.
bool cluster_lacks(const Pools& pools, const char* key) {
    return !pools.empty() && std::ranges::all_of(pools, [&](const Pool& pool) {
        return pool.has_all_labels && !pool.nodes.front().labels.contains(key);
    });
}

/// The branches from `lowest` on with which the legacy hook refuses to start the container.
Strings refused_branches(const Scan& scan, int lowest) {
    const auto may_be_legacy = [](const NamedHost& pool) {
        return pool.host.under_each_runtime().back().reads_nvidia_variables();
    };
    const std::vector<NamedHost>& pools = scan.settings.pools;
    Strings refused;
    if (pools.empty() ? !may_be_legacy({"", scan.settings.host}) : std::ranges::none_of(pools, may_be_legacy)) {
        return refused;
    }
    for (const auto& [name, expression] : requirements_in(scan.image.environment)) {
        for (const int branch : driver_branches()) {
            if (branch >= lowest && is_refused(expression, Version{branch}, {})) {
                add_unique(refused, std::to_string(branch));
            }
        }
    }
    return refused;
}

/// The majors that need the same of a node, by that driver branch and their minors. No minors stands for all.
std::map<std::pair<int, Strings>, Strings> group_gpus(const ImageNeeds& needs, Support least) {
    std::map<int, std::map<int, Strings>> minors_by_major;
    std::map<int, std::size_t> known_minors;
    for (const GpuSupport& gpu : needs.gpus) {
        const int capability = Version::parse(after(gpu.arch, "_")).major();
        ++known_minors[capability / 10];
        if (gpu.support < least) continue;
        // A node has a driver that knows its own GPU.
        const int own = Version::parse(gpu.driver).major();
        const int branch = own > first_driver_for(capability).major() ? own : Version::parse(needs.driver).major();
        minors_by_major[capability / 10][branch].push_back(std::to_string(capability % 10));
    }
    std::map<std::pair<int, Strings>, Strings> groups;
    for (const auto& [major, by_branch] : minors_by_major) {
        for (const auto& [branch, minors] : by_branch) {
            groups[{branch, minors.size() == known_minors[major] ? Strings() : minors}].push_back(
                std::to_string(major));
        }
    }
    return groups;
}

std::vector<AffinityTerm> terms_by_gpu(const Scan& scan, const ImageNeeds& needs, const Pools& pools) {
    const bool has_old_labels =
        cluster_lacks(pools, label::driver_major) && !cluster_lacks(pools, label::old_driver_major);
    const char* driver_label = has_old_labels ? label::old_driver_major : label::driver_major;
    const bool runs_anywhere = std::ranges::any_of(needs.gpus, &GpuSupport::runs);
    const Strings refused = refused_branches(scan, Version::parse(needs.driver).major());
    std::vector<AffinityTerm> terms;
    for (const auto& [group, majors] : group_gpus(needs, runs_anywhere ? Support::yes : Support::partial)) {
        const auto& [branch, minors] = group;
        AffinityTerm& term = terms.emplace_back(AffinityTerm{label_test(label::compute_major, "In", majors)});
        if (!minors.empty()) term.push_back(label_test(label::compute_minor, "In", minors));
        if (branch != 0) term.push_back(label_test(driver_label, "Gt", {std::to_string(branch - 1)}));
        if (!refused.empty()) term.push_back(label_test(driver_label, "NotIn", refused));
    }
    return terms;
}

/// GKE has no label for a capability or a driver, so its pools are named. A pool counts only if all its parts do.
std::vector<AffinityTerm> terms_by_pool(const ImageReport& report) {
    Strings names;
    for (const ReportedPool& pool : report.pools) add_unique(names, std::string(before(pool.name, "/")));
    for (const ReportedPool& pool : report.pools) {
        if (pool.status == PoolStatus::failed || pool.status == PoolStatus::excluded) {
            std::erase(names, before(pool.name, "/"));
        }
    }
    return names.empty() ? std::vector<AffinityTerm>()
                         : std::vector<AffinityTerm>{{label_test(label::gke_pool, "In", names)}};
}

}  // namespace

Strings node_affinity(const Scan& scan, const ImageReport& report, const Pools& pools) {
    if (!report.needs) return {};
    const bool is_gke =
        !report.pools.empty() && cluster_lacks(pools, label::compute_major) && !cluster_lacks(pools, label::gke_pool);
    const std::vector<AffinityTerm> terms = is_gke ? terms_by_pool(report) : terms_by_gpu(scan, *report.needs, pools);
    if (terms.empty()) return {"# No node is known on which it runs."};
    Strings lines{"affinity:", "  nodeAffinity:", "    requiredDuringSchedulingIgnoredDuringExecution:",
                  "      nodeSelectorTerms:"};
    for (const AffinityTerm& term : terms) {
        lines.emplace_back("        - matchExpressions:");
        for (const std::string& test : term) lines.push_back("            - " + test);
    }
    if (report.needs->driver.empty()) lines.emplace_back("# The driver that it needs is unknown.");
    return lines;
}

}  // namespace imgcheck
