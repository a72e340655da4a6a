#include "scan/policy.hpp"

#include "cuda/followers.hpp"
#include "rules/rule.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

constexpr int policy_format_version = 1;

bool covers_target(const PolicyScope& scope, const std::string& target) {
    const std::string_view name = target.starts_with("docker://") ? after(target, "//") : after(target, ":");
    return scope.images.empty() || matches_any(scope.images, target) || matches_any(scope.images, name);
}

PolicyScope read_scope(const SettingsTable& table) {
    const SettingsTable host = table.table("host", {"gpus", "driver", "runtime"});
    PolicyScope scope{table.texts("images"), table.text("library"), host.texts("gpus"),
                      host.text("driver"),   host.text("runtime"),  table.texts("require")};
    scope.package = table.text("package");
    scope.pools = table.texts("pools");
    const SettingsTable severities = table.table("severity", {});
    for (const std::string& rule : severities.keys()) {
        const std::optional<Severity> severity = parse_severity(severities.text(rule));
        if (!severity) severities.refuse(fmt::format(R"(`{}` must be "error", "warning" or "note")", rule));
        scope.severities[rule] = *severity;
    }
    return scope;
}

Pool read_pool(const SettingsTable& table, const PolicyScope& top) {
    Pool pool{{table.required_text("name")}};
    const Strings gpus = table.has_key("gpus") ? table.texts("gpus") : top.gpus;
    const std::string driver = table.has_key("driver") ? table.text("driver") : top.driver;
    const std::string runtime = table.has_key("runtime") ? table.text("runtime") : top.runtime;
    try {
        pool.host = Host::parse(gpus, contains(gpus, "none") ? "" : driver, runtime);
    } catch (const Error& error) {
        table.refuse(error.what());
    }
    pool.set_driver(pool.host.driver);
    const SettingsTable labels = table.table("labels", {});
    for (const std::string& key : labels.keys()) pool.nodes.front().labels[key] = labels.text(key);
    if (labels.has_key(label::architecture)) pool.architecture = labels.text(label::architecture);
    return pool;
}

}  // namespace

bool names_pool(const Strings& patterns, const std::string& pool) {
    return matches_any(patterns, pool) || matches_any(patterns, before(pool, "/"));
}

Policy Policy::parse(std::string_view toml, const std::string& file) {
    const auto top = SettingsTable::parse(
        toml, file,
        {"version", "fail_on", "strict", "require", "host", "severity", "ignore", "workload", "scope", "pool"});
    top.check_version(policy_format_version);
    Policy policy;
    policy.fail_on = top.text("fail_on");
    if (!is_one_of(policy.fail_on, {"", "error", "warning", "never"})) {
        top.refuse(R"(`fail_on` must be "error", "warning" or "never")");
    }
    policy.strict = top.flag("strict");
    const auto add = [&](const SettingsTable& table, PolicyScope scope) {
        try {
            policy.add(std::move(scope));
        } catch (const Error& error) {
            table.refuse(error.what());
        }
    };
    const PolicyScope whole = read_scope(top);
    add(top, whole);
    policy.pool_defaults = Host::parse({}, whole.driver, whole.runtime);
    for (const SettingsTable& table : top.tables("pool", {"name", "gpus", "driver", "runtime", "labels"})) {
        Pool pool = read_pool(table, whole);
        if (std::ranges::count(policy.pools, pool.name, &Pool::name) > 0) table.refuse("another pool has that name");
        policy.pools.push_back(std::move(pool));
    }
    for (const SettingsTable& table :
         top.tables("scope", {"images", "library", "package", "require", "host", "pools", "severity"})) {
        add(table, read_scope(table));
    }
    for (const SettingsTable& table : top.tables("ignore", {"rule", "reason", "images", "library", "package"})) {
        PolicyScope scope = read_scope(table);
        scope.ignores[table.required_text("rule")] = table.required_text("reason");
        add(table, std::move(scope));
    }
    for (const SettingsTable& table : top.tables("workload", {"name", "program", "opens", "images"})) {
        PolicyScope scope = read_scope(table);
        scope.workloads.push_back({table.text("name"), table.required_text("program"), table.texts("opens")});
        add(table, std::move(scope));
    }
    return policy;
}

void Policy::add(PolicyScope scope) {
    Host::parse(scope.gpus, scope.driver, scope.runtime);
    for (const auto& [rule, severity] : scope.severities) find_rule(rule);
    for (const auto& [rule, reason] : scope.ignores) find_rule(rule);
    for (const std::string& name : scope.required_features) {
        if (!contains(feature::all(), name)) {
            fail("unknown feature `{}`: there are {}{}", name, listing(feature::all(), 10),
                 suggestion(name, feature::all()));
        }
    }
    scopes_.push_back(std::move(scope));
}

Settings Policy::settings_for(const std::string& target) const {
    PolicyScope all;
    std::vector<Overrides> overrides;
    for (const PolicyScope& scope : scopes_) {
        if (!covers_target(scope, target)) continue;
        if (!scope.gpus.empty()) all.gpus = scope.gpus;
        if (!scope.driver.empty() || contains(scope.gpus, "none")) all.driver = scope.driver;
        if (!scope.runtime.empty()) all.runtime = scope.runtime;
        append(all.required_features, scope.required_features);
        append(all.workloads, scope.workloads);
        overrides.push_back({scope.library, scope.package, scope.severities, scope.ignores});
    }
    return {Host::parse(all.gpus, all.driver, all.runtime), all.required_features, all.workloads, descriptions,
            overrides};
}

bool Policy::uses_pools(const std::string& target) const {
    return std::ranges::none_of(scopes_, [&](const PolicyScope& scope) {
        return !scope.images.empty() && !scope.gpus.empty() && covers_target(scope, target);
    });
}

bool Policy::allows_pool(const std::string& target, const std::string& pool) const {
    bool is_allowed = true;
    for (const PolicyScope& scope : scopes_) {
        if (!scope.pools.empty() && covers_target(scope, target)) is_allowed = names_pool(scope.pools, pool);
    }
    return is_allowed;
}

}  // namespace imgcheck
