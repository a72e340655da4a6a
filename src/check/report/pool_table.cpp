#include "report/pool_table.hpp"

namespace imgcheck {
namespace {

std::string hosts_of(const ReportedPool& pool) {
    Strings parts{pool.gpus.empty() ? "GPU unknown" : join(pool.gpus, " "),
                  pool.host.driver.empty() ? "driver unknown" : pool.host.driver};
    // A pool may be named after its GPU.
    if (pool.name.starts_with(replace_all(parts.front(), " ", "-"))) parts.erase(parts.begin());
    if (pool.host.runtime != "docker") parts.push_back(pool.host.runtime);
    return join(parts, ", ");
}

}  // namespace

PoolCell cell_of(const ReportedPool& pool) {
    switch (pool.status) {
    case PoolStatus::passed: return {"passed", "ok"};
    case PoolStatus::warning: return {"warning", "warns: " + pool.reason};
    case PoolStatus::failed: return {"failed", "fails: " + pool.reason};
    case PoolStatus::unknown: return {"warning", "unknown: " + pool.reason};
    case PoolStatus::excluded: break;
    }
    return {"faint", "-"};
}

PoolTable::PoolTable(const ShownImages& images) {
    std::vector<ReportedPool> all;
    const auto find_in = [](const std::vector<ReportedPool>& pools, const ReportedPool& wanted) {
        return find_first(pools, [&](const ReportedPool& pool) { return pool.has_same_hosts(wanted); });
    };
    for (const ShownImage& image : images) {
        for (const ReportedPool& pool : image.pools) {
            if (!find_in(all, pool)) all.push_back(pool);
        }
    }
    for (const ReportedPool& pool : all) columns.push_back({pool.name, hosts_of(pool)});
    for (const ShownImage& image : images) {
        if (image.pools.empty() && (!image.error || all.empty())) continue;
        Row& row = rows.emplace_back(Row{image.target});
        for (const ReportedPool& column : all) {
            const ReportedPool* pool = find_in(image.pools, column);
            const PoolCell absent = image.error ? PoolCell{"failed", "not read"} : PoolCell{"faint", "-"};
            row.cells.push_back(pool ? cell_of(*pool) : absent);
        }
    }
}

Strings needed_affinity(const ImageReport& image) {
    const auto has_status = [&](PoolStatus status) {
        return std::ranges::count(image.pools, status, &ReportedPool::status) > 0;
    };
    const bool has_choice = has_status(PoolStatus::passed) || has_status(PoolStatus::warning) ||
                            std::ranges::count(image.pools, unproven_start, &ReportedPool::reason) > 0;
    return has_choice && has_status(PoolStatus::failed) ? image.affinity : Strings();
}

}  // namespace imgcheck
