#include "deployment/hosts_file.hpp"

#include "deployment/kubernetes.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

std::string first_label(const Labels& labels, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        if (const auto found = labels.find(key); found != labels.end()) return found->second;
    }
    return {};
}

/// "A100-SXM4-80GB" for "NVIDIA-A100-SXM4-80GB".
std::string short_gpu_name(std::string_view name) {
    for (const std::string_view maker : {"nvidia", "tesla", "geforce"}) {
        if (lowercase(name).starts_with(maker) && name.size() > maker.size() + 1) name.remove_prefix(maker.size() + 1);
    }
    return std::string(name);
}

/// A capability that the host states outranks imgcheck's table.
std::optional<Gpu> observed_gpu(const std::string& name, const std::string& capability) {
    std::optional<Gpu> gpu = find_gpu(name);
    if (const std::optional<Gpu> stated = find_gpu(capability)) {
        gpu = Gpu{stated->name, stated->capability, gpu ? gpu->brand : ""};
    }
    if (gpu && !name.empty()) gpu->name = short_gpu_name(name);
    return gpu;
}

Version driver_of_node(const Yaml& metadata, const Labels& labels) {
    // GKE's device plugin writes an annotation.
    constexpr const char* gke_driver = "cloud.google.com/cuda.driver-version.full";
    Strings parts;
    for (const char* key : {label::old_driver_major, "nvidia.com/cuda.driver.minor", "nvidia.com/cuda.driver.rev"}) {
        parts.push_back(first_label(labels, {key}));
    }
    for (const std::string& text :
         {first_label(labels, {"nvidia.com/cuda.driver-version.full", gke_driver}),
          metadata["annotations"][gke_driver].text(), join(parts, "."), first_label(labels, {label::driver_major})}) {
        if (Version driver = Version::parse(text); driver.major() >= 100) return driver;
    }
    return {};
}

std::optional<Pool> pool_of_node(const Yaml& node) {
    Labels labels{{node_name_label, node["metadata"]["name"].text()}};
    for (const auto& [key, value] : node["metadata"]["labels"].members()) labels[key] = value.text();
    const std::string product = first_label(labels, {label::product, label::gke_accelerator});
    const bool has_gpu = std::ranges::any_of(node["status"]["capacity"].members(), [](const auto& resource) {
        return resource.first.starts_with("nvidia.com/") && resource.second.text() != "0";
    });
    if (product.empty() && !has_gpu) return std::nullopt;

    Pool pool{.architecture = first_label(labels, {label::architecture}), .nodes = {{labels}}, .has_all_labels = true};
    for (const Yaml& taint : node["spec"]["taints"].items()) {
        pool.nodes.front().taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
    }
    const std::string capability =
        first_label(labels, {label::compute_major}) + first_label(labels, {label::compute_minor});
    if (std::optional<Gpu> gpu = observed_gpu(product, capability)) pool.host.gpus = {std::move(*gpu)};
    pool.host.driver = driver_of_node(node["metadata"], labels);
    const bool has_toolkit = first_label(labels, {"nvidia.com/gpu.deploy.container-toolkit",
                                                  "gke-no-default-nvidia-gpu-device-plugin"}) == "true";
    if (labels.contains(label::gke_accelerator) && !has_toolkit) pool.host.runtime = Runtime::gke;
    pool.name = first_label(labels, {label::gke_pool, "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
                                     "kubernetes.azure.com/agentpool", "karpenter.sh/nodepool"});
    if (pool.name.empty()) pool.name = product.empty() ? "unlabelled" : short_gpu_name(product);
    return pool;
}

Pools hosts_of_nodes(const std::string& text, const std::string& file) {
    const std::vector<Yaml> documents = Yaml::parse(text, file);
    Pools hosts;
    for (const Yaml& node : kubernetes_objects(documents)) {
        if (!is_one_of(node["kind"].text(), {"", "Node"}) || !node["metadata"].is_map()) {
            node.refuse("this is not the output of `kubectl get nodes -o json`");
        }
        if (std::optional<Pool> pool = pool_of_node(node)) hosts.push_back(std::move(*pool));
    }
    return hosts;
}

/// Each field is known by its look, so that the columns may come in any order and with no heading.
Pools hosts_of_table(const std::string& text, const std::string& file) {
    Pools hosts;
    Strings heading;
    for (std::size_t number = 0; const std::string_view line : lines(text)) {
        ++number;
        Strings fields = split(line, ",");
        for (std::string& field : fields) field = std::string(trim(field, " \t\""));
        if (trim(line).empty()) continue;
        if (std::ranges::any_of(fields, [](const std::string& one) {
                return is_one_of(lowercase(one), {"name", "driver_version", "compute_cap"});
            })) {
            heading = fields;
            continue;
        }
        const auto field = [&](std::string_view column, const auto& looks_right) -> std::string {
            for (std::size_t i = 0; i < fields.size(); ++i) {
                if (heading.empty() ? looks_right(fields[i]) : i < heading.size() && lowercase(heading[i]) == column) {
                    return fields[i];
                }
            }
            return {};
        };
        const std::string name = field(
            "name", [](const std::string& one) { return !one.empty() && !is_digit(one.front()) && find_gpu(one); });
        const std::string capability = field(
            "compute_cap", [](const std::string& one) { return matches_any({"[3-9].[0-9]", "1[0-9].[0-9]"}, one); });
        const Version driver = Version::parse(field(
            "driver_version", [](const std::string& one) { return matches("[3-9][0-9][0-9].[0-9][0-9]*", one); }));
        const std::optional<Gpu> gpu = observed_gpu(name, capability);
        if (!gpu) {
            fail(
                "{}: line {}: this names no GPU that imgcheck knows; give the output of `kubectl get nodes -o json`, "
                "or of "
                "`nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv`",
                file, number);
        }
        Pool& pool = hosts.emplace_back(Pool{{replace_all(gpu->name, " ", "-"), {.gpus = {*gpu}}}});
        pool.set_driver(driver);
    }
    return hosts;
}

std::string gpu_name_in(const Pool& pool) {
    return pool.host.gpus.empty() ? "unknown" : replace_all(pool.host.gpus.front().name, " ", "-");
}

/// The parts of a pool whose nodes differ, as during an upgrade, are named by what differs: "train/535.104.05".
void tell_apart(Pools& pools) {
    using Trait = std::string (*)(const Pool&);
    const std::vector<Trait> traits{
        gpu_name_in, [](const Pool& pool) { return pool.host.driver ? pool.host.driver.text() : "unknown"; },
        [](const Pool& pool) { return pool.architecture; },
        [](const Pool& pool) { return std::string(runtime_name(pool.host.runtime)); }};
    const Pools before_naming = pools;
    for (Pool& pool : pools) {
        const std::string name = pool.name;
        for (const Trait trait : traits) {
            const auto differs = [&](const Pool& other) { return other.name == name && trait(other) != trait(pool); };
            if (std::ranges::any_of(before_naming, differs)) pool.name += "/" + trait(pool);
        }
    }
}

}  // namespace

Pools read_hosts(const Strings& paths) {
    Pools hosts;
    for (const std::string& path : paths) {
        const std::string file = path == "-" ? "stdin" : path;
        const std::string text = read_text_file(path == "-" ? "/dev/stdin" : path);
        const bool is_nodes = trim(text).starts_with('{') || has(text, "apiVersion:");
        const Pools found = is_nodes ? hosts_of_nodes(text, file) : hosts_of_table(text, file);
        if (found.empty()) fail("{} has no host with an NVIDIA GPU", file);
        append(hosts, found);
    }
    Pools pools;
    for (Pool& host : hosts) {
        Pool* known = find_first(pools, [&](const Pool& pool) {
            return pool.name == host.name && gpu_name_in(pool) == gpu_name_in(host) &&
                   pool.host.driver == host.host.driver && pool.architecture == host.architecture &&
                   pool.host.runtime == host.host.runtime;
        });
        if (known) append(known->nodes, host.nodes);
        if (!known) pools.push_back(std::move(host));
    }
    tell_apart(pools);
    std::ranges::sort(pools, {}, &Pool::name);
    return pools;
}

}  // namespace imgcheck
