#pragma once

#include "cuda/gpus.hpp"
#include "cuda/runtime.hpp"
#include "loader/system.hpp"
#include "packages/catalog.hpp"
#include "support/environment.hpp"

namespace imgcheck {

/// The machine that an image is meant for.
struct Host {
    std::vector<Gpu> gpus;
    /// `--gpu none`: no driver at all.
    bool has_no_gpu = false;
    Version driver;
    Runtime runtime = Runtime::docker;
    /// Otherwise the image may choose it.
    bool is_runtime_named = false;

    /// Takes the words of --gpu, --driver and --runtime.
    static Host parse(const Strings& gpus, const std::string& driver, const std::string& runtime);

    /// The GPUs, or if none is named a single one of which nothing is known.
    std::vector<Gpu> gpus_or_unknown() const { return gpus.empty() ? std::vector<Gpu>(1) : gpus; }
    /// False if the driver is unknown. A bare branch such as 525 stands for its later releases, not for its first.
    bool has_driver_below(const Version& needed) const;
    /// The CUDA majors that its driver and all its GPUs can run, oldest first.
    std::vector<int> cuda_majors() const;
    /// Whether a program of this CUDA major is sure to fail here.
    bool rules_out(int cuda_major) const;
    /// This host under each runtime that it may have: two for `docker` and for `apptainer`.
    std::vector<Host> under_each_runtime() const;
    /// Whether NVIDIA_DRIVER_CAPABILITIES and NVIDIA_REQUIRE_* have any effect.
    bool reads_nvidia_variables() const { return !has_no_gpu && model().reads_nvidia_variables; }
    bool rebuilds_cache() const { return !has_no_gpu && model().runs_hooks; }
    const RuntimeModel& model() const { return model_of(runtime); }
};

/// Hosts that are alike.
struct NamedHost {
    std::string name;
    Host host;
};

/// Whether the legacy hook takes the image for one from before NVIDIA_REQUIRE_CUDA.
bool is_legacy_image(const Environment& environment);
/// The capabilities that these variables ask for.
Strings asked_capabilities(const Environment& environment);
/// Those whose libraries the legacy hook then adds.
Strings granted_capabilities(const Environment& environment);
const Strings& all_capabilities();

/// The container as the runtime starts it: with the host's driver, and usually a rebuilt ld.so.cache.
/// `is_running` means that a real driver in the usual places is the host's already. A Jetson's libraries are
/// added on any Arm host, and `gpu-unsupported` objects if that is no Jetson.
System start_container(FileTree tree, const Catalog& catalog, const Environment& environment, const Host& host,
                       std::uint16_t machine, bool is_running);

}  // namespace imgcheck
