#pragma once

#include "cuda/host.hpp"
#include "deployment/selector.hpp"

namespace imgcheck {

/// The labels of GPU Feature Discovery and of GKE.
namespace label {
constexpr const char* product = "nvidia.com/gpu.product";
constexpr const char* compute_major = "nvidia.com/gpu.compute.major";
constexpr const char* compute_minor = "nvidia.com/gpu.compute.minor";
constexpr const char* driver_major = "nvidia.com/cuda.driver-version.major";
constexpr const char* old_driver_major = "nvidia.com/cuda.driver.major";
constexpr const char* gke_accelerator = "cloud.google.com/gke-accelerator";
constexpr const char* gke_pool = "cloud.google.com/gke-nodepool";
constexpr const char* architecture = "kubernetes.io/arch";
}  // namespace label

struct PoolNode {
    Labels labels;
    std::vector<Taint> taints;
};

/// Hosts with the same GPUs, driver and runtime.
struct Pool : NamedHost {
    /// As OCI names it. Empty if it is not known.
    std::string architecture;
    std::vector<PoolNode> nodes{{}};
    /// They came from a cluster, so a label that is absent is not merely unknown.
    bool has_all_labels = false;

    /// Whether a pod with this selector may land here.
    bool admits(const NodeSelector& selector) const;
    /// Also changes the labels that tell of the driver.
    void set_driver(const Version& driver);
};

using Pools = std::vector<Pool>;

/// The GPUs that a selector names, if it lets the pod run on no others.
std::vector<Gpu> gpus_named_by(const NodeSelector& selector);
/// Likewise its architectures.
Strings architectures_named_by(const NodeSelector& selector);

}  // namespace imgcheck
