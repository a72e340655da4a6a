#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// `docker` stands for either `cdi` or `legacy`, since which one a host uses depends on its releases of Docker and of
/// NVIDIA's toolkit. Likewise `apptainer` stands for the releases up to 1.4, or those from 1.5.
enum class Runtime : std::uint8_t { docker, cdi, legacy, gke, wsl2, apptainer, apptainer_1_4, apptainer_1_5 };

constexpr const char* gke_driver_directory = "/usr/local/nvidia/lib64";
constexpr const char* apptainer_driver_directory = "/.singularity.d/libs";

/// What a runtime does as it starts a container.
struct RuntimeModel {
    std::string_view name;
    /// If there are any, it stands for either of these two.
    std::vector<Runtime> variants;
    /// For a variant of Apptainer, completes "it fails if …".
    std::string_view release;

    /// NVIDIA_DRIVER_CAPABILITIES and NVIDIA_REQUIRE_* have an effect.
    bool reads_nvidia_variables = false;
    /// It runs NVIDIA's hooks, which rebuild ld.so.cache and may turn a compat driver on.
    bool runs_hooks = false;
    /// Where it puts the host's driver. Empty for the system's own directory.
    std::string_view driver_directory;
    /// The driver's libraries that it leaves out.
    Strings omitted_libraries;
    /// Patterns for libraries that are not the driver's, and that it adds if the host has them.
    Strings borrowed_libraries;

    /// The process is whoever calls, in their directory, with their home and on a read-only root. The driver's
    /// directory is appended to LD_LIBRARY_PATH.
    bool runs_as_caller = false;
    /// The host's directories that hide the image's, besides the caller's own.
    Strings shared_directories;
    /// If the image sets no LD_LIBRARY_PATH, it puts the directories of `ldconfig` before the driver's.
    bool lists_system_directories = false;
};

const RuntimeModel& model_of(Runtime runtime);
Runtime parse_runtime(std::string_view text);
std::string_view runtime_name(Runtime runtime);

}  // namespace imgcheck
